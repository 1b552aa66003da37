// Keys come with the input, so they have any length and any bytes.
#pragma once

#include <sluice/param.hpp>
#include <sluice/record.hpp>
#include <sluice/sha256.hpp>
#include <string>

namespace batch {

/// 32 hexadecimal digits that stand for these fields in the name of a state key or a queue.
template <class... Fields>
std::string digest_of(const Fields&... fields) {
  return sluice::sha256_hex(sluice::make_record(fields...)).substr(0, 32);
}

/// A fixed key is useful, as for one alert an hour. But Key="body.id" is a slip, which gives all input the same key.
inline void check_key(const sluice::LateText& key) {
  const std::string& text = key.written;
  if (!key.is_computed && (text == "body" || text.starts_with("body.") || text.starts_with("header."))) {
    throw sluice::invalid("Key is a fixed text; for that value of each input, write \"{{" + text + "}}\"");
  }
}

/// The start of a text, for people. It does not end inside a UTF-8 character.
inline std::string shortened(std::string_view text) {
  std::size_t length = 200;
  if (text.size() <= length) {
    return std::string(text);
  }
  while (length > 0 && (static_cast<unsigned char>(text[length]) & 0xc0U) == 0x80U) {
    --length;
  }
  return std::string(text.substr(0, length)) + "...";
}

}  // namespace batch
