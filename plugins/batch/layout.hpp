// What it takes for the joined body of a group to read as one document.
#pragma once

#include <string>

#include "joining.hpp"

namespace batch {

/// What a member must have in common with the others of its group, or the joined body would be misread: the character
/// set and, for CSV, the options and the header line. CSV with lines that are to be skipped is invalid, since those
/// would stand among the records.
std::string layout_of(const Member& member);

/// For a member that is not its group's first. If it is CSV, the group has its header line already, so that goes. A
/// line that could be a record stays.
void drop_header_line(const sluice::Run& run, Member& member);

}  // namespace batch
