#pragma once

#include "site/link.hpp"

namespace sluice::fleet {

/// Runs the command that head office asks for, at most once, and stages its output for head office.
void answer(Run& run, const Identity& identity, const Ask& ask, const Body& body, const std::string& control_queue);

}  // namespace sluice::fleet
