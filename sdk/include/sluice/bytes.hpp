// Bytes for ids and checksums.
#pragma once

#include <unistd.h>

#include <sluice/error.hpp>
#include <string>
#include <string_view>

namespace sluice {

/// Two hexadecimal digits for each byte.
inline std::string lower_hex(std::string_view bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  for (const char letter : bytes) {
    const auto byte = static_cast<unsigned char>(letter);
    text += {digits[byte >> 4U], digits[byte & 15U]};
  }
  return text;
}

/// Up to 256 bytes that cannot be guessed.
inline std::string random_bytes(std::size_t count) {
  std::string bytes(count, '\0');
  if (::getentropy(bytes.data(), count) != 0) {
    throw system_error("get", "random bytes");
  }
  return bytes;
}

/// 32 hexadecimal digits that cannot be guessed.
inline std::string random_token() { return lower_hex(random_bytes(16)); }

}  // namespace sluice
