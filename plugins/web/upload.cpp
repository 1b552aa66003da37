#include "upload.hpp"

#include <openssl/evp.h>
#include <openssl/rand.h>

namespace web {
namespace {

constexpr std::size_t most_in_memory = std::size_t{64} << 10U;

std::string spell_bytes(std::span<const unsigned char> bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  for (const unsigned char byte : bytes) {
    text += {digits[byte >> 4U], digits[byte & 15U]};
  }
  return text;
}

void require_openssl(int result) {
  if (result != 1) {
    throw sluice::unavailable("OpenSSL cannot hash or make random bytes");
  }
}

class Sha256 {
 public:
  Sha256() { require_openssl(context_ ? EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr) : 0); }

  void add(std::string_view bytes) { require_openssl(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size())); }

  std::string finish() {
    unsigned char digest[32];
    require_openssl(EVP_DigestFinal_ex(context_.get(), digest, nullptr));
    return spell_bytes(digest);
  }

 private:
  std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context_{EVP_MD_CTX_new(), EVP_MD_CTX_free};
};

}  // namespace

Upload::Upload(Exchange& exchange, std::uint64_t limit, std::filesystem::path folder) : folder_(std::move(folder)) {
  Sha256 hash;
  exchange.read_body(limit, [&](std::string_view piece) {
    hash.add(piece);
    tail_ += piece;
    if (tail_.size() > most_in_memory) {
      spill();
    }
  });
  digest_ = hash.finish();
}

void Upload::spill() {
  if (!file_) {
    file_ = sluice::open_file(folder_, O_TMPFILE | O_RDWR, 0600);
  }
  sluice::write_all(file_.get(), tail_, "the upload");
  tail_.clear();
}

void Upload::append_to(sluice::Body& body) const {
  if (file_) {
    body.append_file(file_.get());
  }
  body.append(tail_);
}

std::string Upload::path() {
  spill();
  return "/proc/self/fd/" + std::to_string(file_.get());
}

std::string digest_of(std::string_view bytes) {
  Sha256 hash;
  hash.add(bytes);
  return hash.finish();
}

std::string random_token() {
  unsigned char bytes[16];
  require_openssl(RAND_bytes(bytes, sizeof bytes));
  return spell_bytes(bytes);
}

}  // namespace web
