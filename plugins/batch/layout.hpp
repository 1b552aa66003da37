#pragma once

#include <string>

#include "joining.hpp"

namespace batch {

/// What a member must have in common with the others of its group, or the joined body would be misread: the character
/// set and, for CSV, the options and the header line.
std::string layout_of(const Member& member);

}  // namespace batch
