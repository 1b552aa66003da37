#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <sluice/payload/stream.hpp>

namespace sluice::payload {

/// The versions of an XML file, and of those that it includes or imports as a schema or a stylesheet does.
class FileVersions {
 public:
  FileVersions() = default;
  explicit FileVersions(const std::filesystem::path& path) { add(path); }

  /// Adds one file of any kind, before it is read. False if that is known already.
  bool note(const std::filesystem::path& path);
  bool current() const;

 private:
  void add(const std::filesystem::path& path);

  std::map<std::filesystem::path, std::string> versions_;
};

/// Keeps each `T(path)` until one of its files changes. Get it from Host::shared; any thread may use it.
template <class T>
class FileCache {
 public:
  /// A file that cannot be used is the site's fault, and not the input's, so it is unavailable.
  std::shared_ptr<const T> get(const std::filesystem::path& path) {
    const std::scoped_lock lock(mutex_);
    auto found = entries_.find(path);
    if (found == entries_.end() || !found->second.versions.current()) {
      // The versions are taken first, so that a change during the loading is noticed next time.
      FileVersions versions(path);
      found = entries_.insert_or_assign(path, Entry{std::move(versions), load(path)}).first;
    }
    return found->second.loaded;
  }

 private:
  struct Entry {
    FileVersions versions;
    std::shared_ptr<const T> loaded;
  };

  static std::shared_ptr<const T> load(const std::filesystem::path& path) {
    if (!std::filesystem::is_regular_file(path)) {
      throw unavailable("there is no file " + path.native());
    }
    try {
      return std::make_shared<const T>(path);
    } catch (const Error& error) {
      throw unavailable(error.what());
    }
  }

  std::mutex mutex_;  // Guards entries_.
  std::map<std::filesystem::path, Entry> entries_;
};

}  // namespace sluice::payload
