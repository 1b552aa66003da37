// sluice-sign keygen|sign text|json KEY PATH. The host has checked the command line.
#include <openssl/evp.h>
#include <openssl/pem.h>

#include <cstdio>
#include <sluice/posix.hpp>

#include "signature.hpp"

namespace sluice::bundles {
namespace {

namespace fs = std::filesystem;
using signing::is_seal;
using signing::Key;
using signing::make_seal;
using signing::public_half;
using Bio = std::unique_ptr<BIO, int (*)(BIO*)>;

Key generate(const std::string& file) {
  Key key(EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519"), EVP_PKEY_free);
  const Descriptor secret = open_file(file, O_WRONLY | O_CREAT | O_EXCL, 0600);
  const Bio out(BIO_new_fd(secret.get(), BIO_NOCLOSE), BIO_free);
  if (PEM_write_bio_PrivateKey(out.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr) != 1) {
    throw system_error("write", file);
  }
  sync_file(secret.get(), file);
  write_all(open_file(file + ".pub", O_WRONLY | O_CREAT | O_TRUNC).get(), public_half(key) + '\n', file + ".pub");
  return key;
}

Key load(const std::string& file) {
  const Descriptor secret = open_file(file, O_RDONLY);
  const Bio in(BIO_new_fd(secret.get(), BIO_NOCLOSE), BIO_free);
  Key key(PEM_read_bio_PrivateKey(in.get(), nullptr, nullptr, nullptr), EVP_PKEY_free);
  if (!key || EVP_PKEY_get_id(key.get()) != EVP_PKEY_ED25519) {
    throw invalid(file + " is not a private Ed25519 key in PEM form, as `sluice plugin keygen` makes");
  }
  return key;
}

std::string read_at(const Descriptor& file, std::uint64_t offset, std::size_t length) {
  std::string bytes(length, '\0');
  bytes.resize(static_cast<std::size_t>(
      std::max<ssize_t>(::pread(file.get(), bytes.data(), length, static_cast<off_t>(offset)), 0)));
  return bytes;
}

/// A new seal replaces an earlier one.
void sign_library(const Key& key, const fs::path& library) {
  const Descriptor file = open_file(library, O_RDWR);
  if (const std::string start = read_at(file, 0, 4); start != "\177ELF" && start != "PK\3\4") {
    throw invalid(library.native() +
                  " is neither a shared library, a .pyz of `sluice plugin pack`, nor a feature's folder");
  }
  std::uint64_t length = fs::file_size(library);
  if (length >= seal_size && is_seal(read_at(file, length - seal_size, seal_size))) {
    length -= seal_size;
  }
  ::lseek(file.get(), static_cast<off_t>(length), SEEK_SET);
  write_all(file.get(), make_seal(key, plugin_statement(digest_of_file(library, length))), library.native());
}

Key sign(const std::string& key_file, const fs::path& path) {
  Key key = load(key_file);
  if (fs::is_directory(path)) {
    const std::string seal = make_seal(key, feature_statement(fs::canonical(path)));
    write_all(open_file(path / feature_seal_file, O_WRONLY | O_CREAT | O_TRUNC).get(), seal, feature_seal_file);
  } else {
    sign_library(key, path);
  }
  return key;
}

}  // namespace
}  // namespace sluice::bundles

int main(int count, char** arguments) {
  using namespace sluice::bundles;
  try {
    const std::vector<std::string> words(arguments + 1, arguments + count);
    if (words.size() != 4) {
      throw sluice::invalid("run this as `sluice plugin keygen` or `sluice plugin sign`");
    }
    const bool signing = words[0] == "sign";
    const std::string key = public_half(signing ? sign(words[2], words[3]) : generate(words[2]));
    const std::string said = words[1] == "json" ? R"({"public_key":")" + key + "\"}"
                             : signing          ? "signed with the key " + key
                                                : key;
    sluice::write_all(STDOUT_FILENO, said + '\n', "to standard output");
    return 0;
  } catch (...) {
    std::fprintf(stderr, "sluice: %s\n", sluice::current_error().what());
    return 1;
  }
}
