// Spells a trace out. Neither form holds a character that could steer a terminal.
#pragma once

#include <string>

#include "tracing/trace.hpp"

namespace sluice::core {

/// Shows of each frame what has changed.
std::string trace_as_text(const Trace& trace);
std::string trace_as_json(const Trace& trace);

}  // namespace sluice::core
