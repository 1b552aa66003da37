#pragma once

#include <sluice/error.hpp>

namespace sluice::core {

/// A header is looked for among all the others, so the time for them grows with the square of their number.
/// This is for where headers come in. What the host adds to them later must not make them invalid.
inline void check_header_count(std::size_t count) {
  constexpr std::size_t limit = 4096;
  if (count > limit) {
    throw invalid("there are more headers than the limit of " + std::to_string(limit));
  }
}

}  // namespace sluice::core
