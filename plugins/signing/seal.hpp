// Ed25519 keys, and seals. A seal is a line of text with a public key and that key's signature of a statement. Each
// sort of statement begins with its own name, so that the seal of a plugin cannot pass for that of a message.
#pragma once

#include <openssl/types.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace signing {

using Key = std::unique_ptr<EVP_PKEY, void (*)(EVP_PKEY*)>;

/// Invalid unless the text is what `public_half` gives.
Key parse_public_key(std::string_view text);
/// Invalid unless the text is a private key without a passphrase. `file` is for the error message.
Key parse_private_key(std::string_view pem, const std::string& file);
/// In the form that `parse_private_key` takes.
std::string new_private_key();
std::string public_half(const Key& key);

/// With the line feeds before and after it.
constexpr std::size_t seal_size = 154;

std::string make_seal(const Key& key, std::string_view statement);
bool is_seal(std::string_view bytes);

struct Seal {
  std::string key;        ///< As `public_half` gives it.
  std::string signature;  ///< In base 64.

  /// Nothing if the text is no seal. The line feeds around it may be missing.
  static std::optional<Seal> parse(std::string_view text);

  bool is_by_one_of(const std::vector<std::string>& public_keys) const;
  bool fits(std::string_view statement) const;
};

}  // namespace signing
