#include "keyring.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <list>
#include <mutex>
#include <optional>
#include <sluice/posix.hpp>
#include <sluice/time.hpp>

#include "armour.hpp"

namespace openpgp {
namespace {

namespace fs = std::filesystem;
using sluice::invalid;

/// The keyrings that no step is using, with the last used first.
struct IdleKeyrings {
  static constexpr std::size_t most = 32;

  std::mutex mutex;
  std::list<std::unique_ptr<Keyring>> keyrings;
};

struct MissingKeyFile : sluice::Error {
  explicit MissingKeyFile(const fs::path& path)
      : Error(sluice::ErrorKind::unavailable, "there is no key file " + path.native()) {}
};

Keyring::Sources::File read_key_file(const fs::path& path) {
  constexpr std::size_t limit = std::size_t{8} << 20U;
  if (!fs::is_regular_file(path)) {
    throw MissingKeyFile(path);
  }
  std::string bytes;
  sluice::read_all(sluice::open_file(path, O_RDONLY).get(), path.native(), [&](std::string_view piece) {
    if (bytes.append(piece).size() > limit) {
      throw invalid(path.native() + " is larger than the limit of 8 MiB");
    }
  });
  return {path, std::move(bytes)};
}

Keyring::Sources read_sources(const sluice::Host& host, const KeyFiles& files) {
  Keyring::Sources sources;
  if (!files.own.empty()) {
    if (host.inside_roots(files.own)) {
      throw invalid("the private key " + files.own.native() + " lies inside the Roots, where a message could fetch it");
    }
    sources.own.push_back(read_key_file(files.own));
    sources.passphrase = files.passphrase;
  }
  for (const std::string& name : sluice::split(files.partners, ";")) {
    if (!sluice::trim(name).empty()) {
      sources.partners.push_back(read_key_file(host.home() / sluice::trim(name)));
    }
  }
  if (!files.partners.empty() && sources.partners.empty()) {
    throw invalid(sluice::in_quotes(files.partners) + " names no key file");
  }
  return sources;
}

Owned<rnp_ffi_t> new_ffi() {
  rnp_ffi_t made = nullptr;
  check(rnp().ffi_create(&made, RNP_KEYSTORE_GPG, RNP_KEYSTORE_GPG), "start");
  return {made, rnp().ffi_destroy};
}

Key locate(rnp_ffi_t ffi, const std::string& fingerprint) {
  rnp_key_handle_t found = nullptr;
  check(rnp().locate_key(ffi, "fingerprint", fingerprint.c_str(), &found), "find a key");
  if (found == nullptr) {
    throw invalid("no key file has the key " + fingerprint);
  }
  return Key(found);
}

void import_into(rnp_ffi_t ffi, const Keyring::Sources::File& file, bool is_private) {
  const auto& [name, bytes] = file;
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) {
    throw invalid(name + " is saved as UTF-16, as PowerShell's > does; export it with `gpg --output`");
  }
  for (const std::string& block : blocks_of(bytes)) {
    rnp_input_t made = nullptr;
    const bool is_readable = rnp().input_from_memory(&made, reinterpret_cast<const std::uint8_t*>(block.data()),
                                                     block.size(), false) == RNP_SUCCESS;
    const Owned<rnp_input_t> input(made, rnp().input_destroy);
    const std::uint32_t kinds = RNP_LOAD_SAVE_PUBLIC_KEYS | (is_private ? RNP_LOAD_SAVE_SECRET_KEYS : 0);
    if (!is_readable || rnp().import_keys(ffi, input.get(), kinds, nullptr) != RNP_SUCCESS) {
      throw invalid(fmt::format("{} is no file of OpenPGP keys, as `gpg --export{}` writes one", name,
                                is_private ? "-secret-keys" : ""));
    }
  }
}

std::uint32_t creation_of(const Key& key) {
  std::uint32_t time = 0;
  check(rnp().key_get_creation(key.get(), &time), "read a key");
  return time;
}

}  // namespace

std::string Key::objection() const {
  if (is_so(rnp().key_is_revoked, get())) {
    return "has been revoked";
  }
  // RNP settles whether a key has expired when it loads that, which may be long ago.
  std::uint32_t lifetime = 0;
  check(rnp().key_get_expiration(get(), &lifetime), "read a key");
  const std::int64_t end = (std::int64_t{creation_of(*this)} + lifetime) * 1000;
  if (lifetime != 0 && end <= sluice::wall_time()) {
    return "expired on " + sluice::format_time(end, "%F");
  }
  return is_so(rnp().key_is_valid, get()) ? "" : "has no valid signature of its owner";
}

std::string Key::description() const {
  const std::string user = text_from(rnp().key_get_primary_uid, get());
  return user.empty() ? fingerprint() : user + " (" + fingerprint() + ')';
}

std::shared_ptr<Keyring> Keyring::borrow(sluice::Host& host, const KeyFiles& files) {
  Sources sources = read_sources(host, files);
  IdleKeyrings& idle = host.shared<IdleKeyrings>();
  std::list<std::unique_ptr<Keyring>> lent;
  {
    const std::scoped_lock lock(idle.mutex);
    const auto found = std::ranges::find_if(idle.keyrings, [&](const auto& one) { return one->sources() == sources; });
    if (found != idle.keyrings.end()) {
      lent.splice(lent.begin(), idle.keyrings, found);
    }
  }
  if (lent.empty()) {
    lent.push_back(std::make_unique<Keyring>(std::move(sources)));
  }
  Keyring* keyring = lent.front().get();
  return {keyring, [&idle, lent = std::move(lent)](Keyring*) mutable {
            const std::scoped_lock lock(idle.mutex);
            idle.keyrings.splice(idle.keyrings.begin(), lent);
            if (idle.keyrings.size() > IdleKeyrings::most) {
              idle.keyrings.pop_back();
            }
          }};
}

std::shared_ptr<Keyring> Keyring::borrow_or_warn(sluice::Host& host, const KeyFiles& files) {
  try {
    return borrow(host, files);
  } catch (const MissingKeyFile& missing) {
    host.log(sluice::LogLevel::warning, std::string(missing.what()) + "; input that needs it will wait");
    return nullptr;
  }
}

Keyring::Keyring(Sources sources) : sources_(std::move(sources)), ffi_(new_ffi()) {
  for (const Sources::File& file : sources_.own) {
    import(file, true, own_);
  }
  for (const Sources::File& file : sources_.partners) {
    import(file, false, partners_);
  }
  for (const std::string& fingerprint : own_) {
    unlock(fingerprint);
  }
}

/// The file is also read by itself, since the keyring cannot say which file a key came from.
void Keyring::import(const Sources::File& file, bool is_private, std::vector<std::string>& primaries) {
  const Owned<rnp_ffi_t> alone = new_ffi();
  import_into(alone.get(), file, is_private);
  rnp_identifier_iterator_t made = nullptr;
  check(rnp().identifier_iterator_create(alone.get(), &made, "fingerprint"), "list keys");
  const Owned<rnp_identifier_iterator_t> all(made, rnp().identifier_iterator_destroy);
  bool has_any = false;
  const char* fingerprint = nullptr;
  while (rnp().identifier_iterator_next(all.get(), &fingerprint) == RNP_SUCCESS && fingerprint != nullptr) {
    const Key key = locate(alone.get(), fingerprint);
    if (key.is_primary() && (!is_private || is_so(rnp().key_have_secret, key.get()))) {
      has_any = true;
      if (std::ranges::count(primaries, fingerprint) == 0) {
        primaries.emplace_back(fingerprint);
      }
    }
  }
  if (!has_any) {
    throw invalid(file.first +
                  (is_private ? " holds no private key; `gpg --export-secret-keys` writes one" : " holds no key"));
  }
  import_into(ffi(), file, is_private);
}

Key Keyring::find(const std::string& fingerprint) const { return locate(ffi(), fingerprint); }

std::vector<Key> Keyring::parts_of(const std::string& fingerprint) const {
  std::vector<Key> parts;
  parts.push_back(find(fingerprint));
  std::size_t count = 0;
  check(rnp().key_get_subkey_count(parts.front().get(), &count), "read a key");
  for (std::size_t place = 0; place < count; ++place) {
    rnp_key_handle_t subkey = nullptr;
    check(rnp().key_get_subkey_at(parts.front().get(), place, &subkey), "read a key");
    parts.emplace_back(subkey);
  }
  return parts;
}

void Keyring::unlock(const std::string& fingerprint) const {
  for (const Key& part : parts_of(fingerprint)) {
    // `gpg --export-secret-subkeys` leaves a stub in place of the primary key, as does a smart card.
    const bool is_there = is_so(rnp().key_have_secret, part.get()) &&
                          !text_from(rnp().key_get_protection_type, part.get()).starts_with("GPG-");
    if (is_there && is_so(rnp().key_is_locked, part.get()) &&
        rnp().key_unlock(part.get(), sources_.passphrase.c_str()) != RNP_SUCCESS) {
      throw invalid(
          fmt::format("{} the key {}",
                      sources_.passphrase.empty() ? "a Passphrase is needed for" : "the Passphrase does not unlock",
                      find(fingerprint).description()));
    }
  }
}

Key Keyring::part_for(const char* usage, const std::string& fingerprint) const {
  const Key primary = find(fingerprint);
  if (const std::string objection = primary.objection(); !objection.empty()) {
    throw invalid(fmt::format("the key {} {}", primary.description(), objection));
  }
  const bool needs_secret = std::string_view(usage) == "sign";
  std::optional<Key> best;
  std::string complaint = fmt::format("has no part that may {}", usage);
  for (Key& part : parts_of(fingerprint)) {
    if (!part.allows(usage) ||
        (needs_secret && (!is_so(rnp().key_have_secret, part.get()) || is_so(rnp().key_is_locked, part.get())))) {
      continue;
    }
    if (const std::string objection = part.objection(); !objection.empty()) {
      complaint = fmt::format("may {} only with a subkey that {}", usage, objection);
    } else if (!best || creation_of(part) >= creation_of(*best)) {
      best = std::move(part);
    }
  }
  if (!best) {
    throw invalid(fmt::format("the key {} {}", primary.description(), complaint));
  }
  return std::move(*best);
}

}  // namespace openpgp
