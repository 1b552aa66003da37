// `json`, `base64`, `hex`, `url`, `hash` and `uuid`.
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

#include <array>
#include <sluice/base64.hpp>
#include <sluice/bytes.hpp>
#include <sluice/percent.hpp>
#include <sluice/time.hpp>

#include "library/library.hpp"
#include "runtime/json_values.hpp"
#include "runtime/origins.hpp"
#include "runtime/values.hpp"

namespace sluice::lua {
namespace {

/// The first argument, once it is sure that `growth` times its size may be held outside Lua.
std::string_view input_of(lua_State* lua, std::size_t growth) {
  const std::string_view text = text_at(lua, 1);
  state_of(lua).budget.check_room_for(text.size() * growth);
  return text;
}

int encode_json(lua_State* lua) {
  luaL_checkany(lua, 1);
  return push(lua, json_at(lua, 1, "the value"));
}

int decode_json(lua_State* lua) {
  push_json(lua, text_at(lua, 1), "the value");
  return 1;
}

int encode_base64(lua_State* lua) { return push(lua, to_base64(input_of(lua, 2))); }

/// Takes lines, the alphabet for URLs and a lack of padding too.
int decode_base64(lua_State* lua) {
  std::string text(input_of(lua, 2));
  std::erase_if(text, [](char letter) { return letter == '\n' || letter == '\r' || letter == ' '; });
  std::ranges::replace(text, '-', '+');
  std::ranges::replace(text, '_', '/');
  text.append((4 - text.size() % 4) % 4, '=');
  if (const auto bytes = from_base64(text)) {
    return push(lua, *bytes);
  }
  throw wrong_value(lua, 1, "base64");
}

int encode_hex(lua_State* lua) { return push(lua, lower_hex(input_of(lua, 2))); }

int decode_hex(lua_State* lua) {
  const std::string_view text = text_at(lua, 1);
  std::string bytes;
  for (std::size_t place = 0; place < text.size(); place += 2) {
    std::uint8_t byte = 0;
    const char* const pair = text.data() + place;
    if (place + 1 == text.size() || std::from_chars(pair, pair + 2, byte, 16).ptr != pair + 2) {
      throw wrong_value(lua, 1, "pairs of hexadecimal digits");
    }
    bytes += static_cast<char>(byte);
  }
  return push(lua, bytes);
}

int encode_url(lua_State* lua) { return push(lua, percent_encode(input_of(lua, 3))); }

int decode_url(lua_State* lua) { return push(lua, percent_decode(text_at(lua, 1))); }

class Digest {
 public:
  unsigned char* bytes() { return bytes_.data(); }
  unsigned* size() { return &size_; }

  std::string finish(bool success) const {
    if (!success) {
      throw failed("OpenSSL cannot compute this hash");
    }
    return {reinterpret_cast<const char*>(bytes_.data()), size_};
  }

 private:
  std::array<unsigned char, EVP_MAX_MD_SIZE> bytes_{};
  unsigned size_ = 0;
};

std::string digest_of(std::string_view text, const EVP_MD* method) {
  Digest digest;
  return digest.finish(EVP_Digest(text.data(), text.size(), digest.bytes(), digest.size(), method, nullptr) == 1);
}

template <const EVP_MD* (*method)()>
int hash(lua_State* lua) {
  return push(lua, lower_hex(digest_of(text_at(lua, 1), method())));
}

int hmac_sha256(lua_State* lua) {
  const std::string_view key = text_at(lua, 1);
  const std::string_view text = text_at(lua, 2);
  luaL_argcheck(lua, key.size() <= INT32_MAX, 1, "the key is too long");
  Digest digest;
  const auto* const made =
      HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), reinterpret_cast<const unsigned char*>(text.data()),
           text.size(), digest.bytes(), digest.size());
  return push(lua, lower_hex(digest.finish(made != nullptr)));
}

/// Sets the bits for the version and the variant of RFC 9562 in the first 16 bytes.
int push_uuid(lua_State* lua, std::string bytes, unsigned version) {
  bytes[6] = static_cast<char>((static_cast<unsigned char>(bytes[6]) & 0x0FU) | version << 4U);
  bytes[8] = static_cast<char>((static_cast<unsigned char>(bytes[8]) & 0x3FU) | 0x80U);
  std::string text = lower_hex(bytes.substr(0, 16));
  for (const std::size_t place : {8U, 13U, 18U, 23U}) {
    text.insert(place, 1, '-');
  }
  return push(lua, text);
}

int random_uuid(lua_State* lua) { return push_uuid(lua, random_bytes(16), 4); }

int ordered_uuid(lua_State* lua) {
  std::string bytes = random_bytes(16);
  const auto now = static_cast<std::uint64_t>(wall_time());
  for (std::size_t place = 0; place < 6; ++place) {
    bytes[place] = static_cast<char>(now >> (40 - 8 * place));
  }
  return push_uuid(lua, bytes, 7);
}

int uuid_of_name(lua_State* lua) {
  const std::string namespace_of_urls =
      "\x6b\xa7\xb8\x11\x9d\xad\x11\xd1\x80\xb4" + std::string(1, '\0') + "\xc0\x4f\xd4\x30\xc8";
  return push_uuid(lua, digest_of(namespace_of_urls + std::string(text_at(lua, 1)), EVP_sha1()), 5);
}

}  // namespace

void add_json(lua_State* lua) {
  add_functions(lua, {{"decode", guarded<decode_json>}, {"encode", guarded<encode_json>}});
}

void add_base64(lua_State* lua) {
  add_functions(lua, {{"decode", guarded<decode_base64>}, {"encode", guarded<encode_base64>}});
}

void add_hex(lua_State* lua) { add_functions(lua, {{"decode", guarded<decode_hex>}, {"encode", guarded<encode_hex>}}); }

void add_url(lua_State* lua) { add_functions(lua, {{"decode", guarded<decode_url>}, {"encode", guarded<encode_url>}}); }

void add_hash(lua_State* lua) {
  add_functions(lua, {{"hmac_sha256", guarded<hmac_sha256>},
                      {"md5", guarded<hash<EVP_md5>>},
                      {"sha1", guarded<hash<EVP_sha1>>},
                      {"sha256", guarded<hash<EVP_sha256>>},
                      {"sha512", guarded<hash<EVP_sha512>>}});
}

void add_uuid(lua_State* lua) {
  add_functions(lua, {{"v4", guarded<random_uuid>}, {"v5", guarded<uuid_of_name>}, {"v7", guarded<ordered_uuid>}});
}

}  // namespace sluice::lua
