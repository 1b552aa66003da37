#pragma once

#include <string_view>

namespace sluice::core {

/// Kills the process if SLUICE_CRASH_AT names this moment: "7" for the seventh crash point that is passed, "decided"
/// for the first of that name, or "decided:2" for the second.
void crash_point(std::string_view name);

}  // namespace sluice::core
