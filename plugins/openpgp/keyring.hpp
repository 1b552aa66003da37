// The keys of a step, from the site's files.
#pragma once

#include <filesystem>
#include <memory>
#include <sluice/host.hpp>
#include <string>
#include <vector>

#include "library.hpp"

namespace openpgp {

/// A primary key or a subkey. It must not outlive its Keyring.
class Key {
 public:
  explicit Key(rnp_key_handle_t handle) : handle_(handle, rnp().key_handle_destroy) {}

  rnp_key_handle_t get() const { return handle_.get(); }
  std::string fingerprint() const { return text_from(rnp().key_get_fprint, get()); }
  bool is_primary() const { return is_so(rnp().key_is_primary, get()); }

  /// `usage` is "sign" or "encrypt".
  bool allows(const char* usage) const { return is_so(rnp().key_allows_usage, get(), usage); }

  /// Why it must not be used now, such as "has been revoked". Empty if it may be.
  std::string objection() const;

  /// Such as `Ann <ann@example.org> (FINGERPRINT)`, for a primary key.
  std::string description() const;

 private:
  Owned<rnp_key_handle_t> handle_;
};

struct KeyFiles {
  std::filesystem::path own{};  ///< Private keys, or empty.
  std::string passphrase{};     ///< Theirs.
  std::string partners{};       ///< Files of public keys, with ";" between them.
};

/// For one thread at a time.
class Keyring {
 public:
  /// Unavailable if a file is missing. Invalid if one has no key of its kind, or the passphrase is wrong.
  ///
  /// Unlocking a key takes long on purpose. So a keyring is kept when it is let go, and is lent again for as long as
  /// its files have the same content.
  static std::shared_ptr<Keyring> borrow(sluice::Host& host, const KeyFiles& files);

  /// For checking a step. Keys often come to a site later than its flows, so a missing file gives a warning and null.
  static std::shared_ptr<Keyring> borrow_or_warn(sluice::Host& host, const KeyFiles& files);

  /// What the files hold.
  struct Sources {
    using File = std::pair<std::string, std::string>;  ///< Its name and its bytes.

    std::vector<File> own{};
    std::string passphrase{};
    std::vector<File> partners{};

    bool operator==(const Sources&) const = default;
  };

  explicit Keyring(Sources sources);

  const Sources& sources() const { return sources_; }
  rnp_ffi_t ffi() const { return ffi_.get(); }

  /// The fingerprints of the primary keys.
  const std::vector<std::string>& own() const { return own_; }
  const std::vector<std::string>& partners() const { return partners_; }

  Key find(const std::string& fingerprint) const;

  /// The newest part of that primary key that may now be used so. Invalid, with the cause, if there is none.
  Key part_for(const char* usage, const std::string& fingerprint) const;

 private:
  void import(const Sources::File& file, bool is_private, std::vector<std::string>& primaries);
  std::vector<Key> parts_of(const std::string& fingerprint) const;
  void unlock(const std::string& fingerprint) const;

  Sources sources_;
  Owned<rnp_ffi_t> ffi_;
  std::vector<std::string> own_;
  std::vector<std::string> partners_;
};

}  // namespace openpgp
