#include "seal.hpp"

#include <openssl/evp.h>
#include <openssl/pem.h>

#include <algorithm>
#include <sluice/base64.hpp>
#include <sluice/error.hpp>
#include <sluice/text.hpp>

namespace signing {
namespace {

using Context = std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)>;

constexpr std::string_view seal_start = "\nsluice-signature-1 ";
constexpr std::size_t key_size = 32;
constexpr std::size_t signature_size = 64;

constexpr std::size_t digits_for(std::size_t bytes) { return (bytes + 2) / 3 * 4; }
static_assert(seal_size == seal_start.size() + digits_for(key_size) + 1 + digits_for(signature_size) + 1);

const unsigned char* bytes_of(std::string_view text) { return reinterpret_cast<const unsigned char*>(text.data()); }
unsigned char* room_in(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

void require(int result) {
  if (result != 1) {
    throw sluice::failed("OpenSSL cannot compute a signature");
  }
}

/// Empty unless the text spells just `size` bytes.
std::string decode(std::string_view text, std::size_t size) {
  const auto bytes = sluice::from_base64(text);
  return bytes && bytes->size() == size ? *bytes : "";
}

/// Without this, OpenSSL would ask for a passphrase at the terminal of a running host.
int give_no_passphrase(char* /*room*/, int /*size*/, int /*writing*/, void* /*self*/) { return -1; }

}  // namespace

Key parse_public_key(std::string_view text) {
  const std::string raw = decode(sluice::trim(text), key_size);
  if (raw.empty()) {
    throw sluice::invalid("a public key is the 44 characters that `sluice plugin keygen` prints");
  }
  return {EVP_PKEY_new_raw_public_key(EVP_PKEY_ED25519, nullptr, bytes_of(raw), raw.size()), EVP_PKEY_free};
}

Key parse_private_key(std::string_view pem, const std::string& file) {
  const std::unique_ptr<BIO, int (*)(BIO*)> in(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
  Key key(PEM_read_bio_PrivateKey(in.get(), nullptr, give_no_passphrase, nullptr), EVP_PKEY_free);
  if (!key || EVP_PKEY_get_id(key.get()) != EVP_PKEY_ED25519) {
    throw sluice::invalid(file + " is not a private Ed25519 key in PEM form without a passphrase, as " +
                          "`sluice plugin keygen` makes");
  }
  return key;
}

std::string new_private_key() {
  const Key key(EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519"), EVP_PKEY_free);
  const std::unique_ptr<BIO, int (*)(BIO*)> out(BIO_new(BIO_s_mem()), BIO_free);
  require(key && out ? PEM_write_bio_PrivateKey(out.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr) : 0);
  std::string pem(BIO_ctrl_pending(out.get()), '\0');
  BIO_read(out.get(), pem.data(), static_cast<int>(pem.size()));
  return pem;
}

std::string public_half(const Key& key) {
  std::string raw(key_size, '\0');
  std::size_t size = raw.size();
  require(EVP_PKEY_get_raw_public_key(key.get(), room_in(raw), &size));
  return sluice::to_base64(raw);
}

std::string make_seal(const Key& key, std::string_view statement) {
  const Context context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  std::string signature(signature_size, '\0');
  std::size_t size = signature.size();
  require(EVP_DigestSignInit(context.get(), nullptr, nullptr, nullptr, key.get()));
  require(EVP_DigestSign(context.get(), room_in(signature), &size, bytes_of(statement), statement.size()));
  return std::string(seal_start) + public_half(key) + ' ' + sluice::to_base64(signature) + '\n';
}

bool is_seal(std::string_view bytes) { return bytes.size() == seal_size && bytes.starts_with(seal_start); }

std::optional<Seal> Seal::parse(std::string_view text) {
  const auto words = sluice::split(text, " \r\n");
  if (words.size() != 3 || words[0] != sluice::trim(seal_start) || decode(words[1], key_size).empty()) {
    return std::nullopt;
  }
  return Seal{words[1], words[2]};
}

bool Seal::is_by_one_of(const std::vector<std::string>& public_keys) const {
  return std::ranges::any_of(public_keys, [&](const std::string& one) { return sluice::trim(one) == key; });
}

bool Seal::fits(std::string_view statement) const {
  const Context context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  const Key signer = parse_public_key(key);
  const std::string raw = decode(signature, signature_size);
  require(EVP_DigestVerifyInit(context.get(), nullptr, nullptr, nullptr, signer.get()));
  return EVP_DigestVerify(context.get(), bytes_of(raw), raw.size(), bytes_of(statement), statement.size()) == 1;
}

}  // namespace signing
