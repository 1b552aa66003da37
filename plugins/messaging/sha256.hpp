#pragma once

#include <openssl/evp.h>

#include <array>
#include <sluice/run.hpp>

namespace messaging {

inline std::string to_hex(std::span<const unsigned char> bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  for (const unsigned char byte : bytes) {
    text += digits[byte >> 4U];
    text += digits[byte & 15U];
  }
  return text;
}

/// The SHA-256 of a body, in lower-case hexadecimal.
inline std::string sha256(sluice::Run& run, const sluice::Body& body) {
  const auto require = [](bool success) {
    if (!success) {
      throw sluice::failed("OpenSSL cannot compute SHA-256");
    }
  };
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  require(context && EVP_DigestInit_ex(context.get(), EVP_sha256(), nullptr) == 1);
  std::uint64_t done = 0;
  body.read([&](std::string_view piece) {
    require(EVP_DigestUpdate(context.get(), piece.data(), piece.size()) == 1);
    run.progress(done += piece.size(), body.size());
  });
  std::array<unsigned char, 32> digest{};
  require(EVP_DigestFinal_ex(context.get(), digest.data(), nullptr) == 1);
  return to_hex(digest);
}

}  // namespace messaging
