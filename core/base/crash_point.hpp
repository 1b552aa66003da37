#pragma once

#include <string_view>

namespace sluice::core {

/// Kills the process if SLUICE_CRASH_AT names this moment: "7" for the seventh crash point that is passed, "decided"
/// for the first of that name, or "decided:2" for the second. It first writes the point's name to the file that
/// SLUICE_CRASH_NOTE names, if any.
void crash_point(std::string_view name);

/// False if no crash point can kill this process.
bool has_crash_points();

}  // namespace sluice::core
