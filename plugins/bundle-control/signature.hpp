// Ed25519 signatures of plugins and features. docs/plugins.md has the format.
#pragma once

#include <openssl/types.h>

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace sluice::bundles {

/// The SHA-256 of the first `length` bytes.
std::string digest_of_file(const std::filesystem::path& file, std::uint64_t length = UINT64_MAX);

/// A seal is a line with a public key and its signature. It ends a library, and is the whole of a feature's site.sig.
constexpr std::size_t seal_size = 154;
constexpr std::string_view feature_seal_file = "site.sig";
bool is_seal(std::string_view bytes);

// What is signed. The two begin differently, so that neither can pass for the other.

std::string plugin_statement(std::string_view digest);
std::string feature_statement(const std::string& folder_name, const std::map<std::string, std::string>& digests);

/// The files that a feature's seal covers, relative to its folder: all but hidden ones and the seal.
std::vector<std::string> feature_files(const std::filesystem::path& folder);
/// The statement of a feature as it lies on the disk.
std::string feature_statement(const std::filesystem::path& folder);

using Key = std::unique_ptr<EVP_PKEY, void (*)(EVP_PKEY*)>;

/// Invalid unless the text is what `public_half` gives.
Key parse_public_key(std::string_view text);
std::string public_half(const Key& key);
std::string make_seal(const Key& key, std::string_view statement);
/// Invalid, with the cause, unless one of these public keys has signed this statement.
void check_seal(std::string_view seal, std::string_view statement, const std::vector<std::string>& trusted);

}  // namespace sluice::bundles
