// A plugin that includes this links OpenSSL::Crypto.
#pragma once

#include <openssl/evp.h>

#include <memory>
#include <sluice/bytes.hpp>

namespace sluice {

/// The digest of bytes that come in pieces.
class Sha256 {
 public:
  Sha256() { require(context_ && EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr) == 1); }

  void add(std::string_view bytes) { require(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()) == 1); }

  /// The 32 bytes. This is the last call.
  std::string finish() {
    std::string digest(32, '\0');
    require(EVP_DigestFinal_ex(context_.get(), reinterpret_cast<unsigned char*>(digest.data()), nullptr) == 1);
    return digest;
  }

 private:
  static void require(bool success) {
    if (!success) {
      throw failed("OpenSSL cannot compute SHA-256");
    }
  }

  std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context_{EVP_MD_CTX_new(), EVP_MD_CTX_free};
};

/// As `sha256sum` prints it.
inline std::string sha256_hex(std::string_view bytes) {
  Sha256 hash;
  hash.add(bytes);
  return lower_hex(hash.finish());
}

}  // namespace sluice
