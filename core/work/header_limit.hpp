#pragma once

#include <sluice/error.hpp>
#include <sluice/limits.hpp>

namespace sluice::core {

/// This is for where headers come in. What the host adds to them later must not make them invalid.
inline void check_header_count(std::size_t count) {
  if (count > limits::headers) {
    throw invalid("there are more headers than the limit of " + std::to_string(limits::headers));
  }
}

}  // namespace sluice::core
