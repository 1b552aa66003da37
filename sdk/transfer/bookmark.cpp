#include "bookmark.hpp"

#include <Poco/SHA2Engine.h>
#include <sys/file.h>

namespace sluice::transfer {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

constexpr std::chrono::seconds period(3);
constexpr std::chrono::days lifetime(4);

fs::path bookmarks_of(const Host& host) { return host.home() / "var/transfers"; }

/// Not open if it is missing, or if somebody else holds it.
Descriptor hold(const fs::path& path, int flags) {
  Descriptor file(::open(path.c_str(), flags | O_RDWR | O_CLOEXEC, 0600));
  struct stat facts {};
  // Its last holder may have removed it between the opening and the lock.
  const bool held =
      file && ::flock(file.get(), LOCK_EX | LOCK_NB) == 0 && ::fstat(file.get(), &facts) == 0 && facts.st_nlink > 0;
  return held ? std::move(file) : Descriptor();
}

bool has_expired(const fs::path& path) {
  std::error_code gone;
  return fs::last_write_time(path, gone) < fs::file_time_type::clock::now() - lifetime;
}

}  // namespace

Bookmark::Bookmark(const Host& host, std::string_view kind, std::string_view key)
    : host_(host), due_(Clock::now() + period) {
  Poco::SHA2Engine digest;
  digest.update(key.data(), key.size());
  path_ = bookmarks_of(host) / (Poco::DigestEngine::digestToHex(digest.digest()) + '.').append(kind);
  take(0);
}

void Bookmark::take(int flags) {
  file_ = hold(path_, flags);
  if (file_) {
    ::futimens(file_.get(), nullptr);
  }
}

void Bookmark::save(const std::function<void(int)>& write) {
  try {
    if (!file_) {
      create_folder(path_.parent_path(), 0700);
      take(O_CREAT | O_EXCL);
      sync_folder(path_.parent_path());
    }
    if (file_) {
      write(file_.get());
    }
    due_ = Clock::now() + period;
  } catch (const std::exception& error) {
    host_.log(LogLevel::warning, std::string(error.what()) + "; if this transfer is cut short, it begins again");
    discard();
    due_ = Clock::time_point::max();
  }
}

void Bookmark::discard() {
  if (const Descriptor held = std::move(file_)) {
    ::unlink(path_.c_str());
  }
}

std::vector<fs::path> Bookmark::all(const Host& host, std::string_view kind) {
  std::vector<fs::path> found;
  std::error_code gone;
  for (const auto& entry : fs::directory_iterator(bookmarks_of(host), gone)) {
    if (entry.path().extension() == '.' + std::string(kind)) {
      found.push_back(entry.path());
    }
  }
  return found;
}

void Bookmark::expire(const Host& host, std::string_view kind, const std::function<bool(const Descriptor&)>& may_go) {
  for (const fs::path& path : all(host, kind)) {
    // One that is in use is not locked even for a moment, or a run could miss it.
    if (const auto file = has_expired(path) ? hold(path, 0) : Descriptor(); file && may_go(file)) {
      ::unlink(path.c_str());
    }
  }
}

}  // namespace sluice::transfer
