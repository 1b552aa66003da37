#pragma once

#include <algorithm>
#include <cstring>

namespace sluice::core {

/// Copies a struct of the ABI that begins with its size. What an older plugin's lacks is zero.
template <class Struct>
Struct copy_sized(const Struct* given) {
  Struct copy{};
  std::memcpy(&copy, given, std::min<std::size_t>(given->size, sizeof copy));
  return copy;
}

}  // namespace sluice::core
