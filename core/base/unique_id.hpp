#pragma once

#include <string>

namespace sluice::core {

/// 32 hexadecimal digits that no other call gives, here or at another site. They can be guessed.
std::string unique_id();

}  // namespace sluice::core
