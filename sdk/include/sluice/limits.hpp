// The host's limits, for a plugin that would rather stop reading than collect what the host will refuse.
#pragma once

#include <cstddef>

namespace sluice::limits {

/// The most headers that a message may bring. Each is looked for among all the others, so the time for them grows with
/// the square of their number.
inline constexpr std::size_t headers = 4096;

/// The most files in a feature, with its site.xml.
inline constexpr std::size_t feature_files = 1000;

}  // namespace sluice::limits
