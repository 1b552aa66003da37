#pragma once

#include <chrono>
#include <sluice/host.hpp>
#include <sluice/posix.hpp>

namespace sluice::transfer {

/// A file in var/transfers that says how far a transfer got, so that a later run goes on from there, also after a
/// restart. One run at a time holds it. Losing one costs only time.
class Bookmark {
 public:
  /// Less than this is not worth a second request, and does not count as headway.
  static constexpr std::uint64_t least_to_resume = 64U << 10U;

  /// Takes the one that an earlier run left under this kind and key, if there is one and nobody else has it.
  Bookmark(const Host& host, std::string_view kind, std::string_view key);

  /// Not open if there is none yet.
  const Descriptor& file() const { return file_; }

  /// True every few seconds, so a quick transfer never pays for a bookmark.
  bool due() const { return std::chrono::steady_clock::now() >= due_; }

  /// Creates the file if need be, and has `write` change it. A failure ends the bookmark, and not the transfer.
  void save(const std::function<void(int)>& write);
  void discard();

  static std::vector<std::filesystem::path> all(const Host& host, std::string_view kind);
  /// Removes those of a kind that no run has touched for days, if `may_go` agrees.
  static void expire(const Host& host, std::string_view kind, const std::function<bool(const Descriptor&)>& may_go);

 private:
  void take(int flags);

  const Host& host_;
  std::filesystem::path path_;
  Descriptor file_;
  std::chrono::steady_clock::time_point due_;
};

}  // namespace sluice::transfer
