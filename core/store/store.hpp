#pragma once

#include <filesystem>
#include <functional>
#include <mutex>
#include <optional>

#include "store/reserve.hpp"

namespace sluice::core {

/// A commit failed, and yet may be found on the disk after a crash.
class InDoubt : public Error {
 public:
  using Error::Error;
};

/// All that the host keeps, in var/sluice.db. Safe to use from any thread.
class Store {
 public:
  static constexpr int format = 1;

  /// Opens or creates the store in the folder `var`; if that is empty, in memory.
  /// A damaged store is moved to var/damaged-<time>. One of a later format is refused untouched.
  explicit Store(const std::filesystem::path& var);

  /// Calls `function(Database&)` with the store locked.
  template <class Function>
  auto read(Function function) {
    const std::scoped_lock lock(mutex_);
    return function(*database_);
  }

  /// The same in a transaction, which is durable when this returns. On a full disk, `function` may be called twice.
  void write(const std::function<void(Database&)>& function);

  const std::filesystem::path& folder() const { return folder_; }
  /// Where damaged stores were set aside, until an operator removes them.
  std::vector<std::string> damaged() const;

 private:
  void open();
  void set_aside();
  void try_write(const std::function<void(Database&)>& function);
  void commit();

  std::filesystem::path folder_;
  std::mutex mutex_;  // Guards all below.
  std::optional<Database> database_;
  std::optional<Reserve> reserve_;
};

}  // namespace sluice::core
