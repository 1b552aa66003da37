#pragma once

#include <mutex>

#include "store/database.hpp"

namespace sluice::core {

/// The clocks of a home, which go on from one life of the host to the next. sluice/extensions/clock.h says what each
/// is for. Safe to use from any thread.
class HomeClock {
 public:
  HomeClock();

  /// Goes on from what an earlier life saved, if one did.
  void resume(Database& database);
  /// Within a transaction. Whatever that stores may hold a reading, which the next life must not fall behind.
  void save(Database& database);
  /// Lets time pass at a stroke, for a flow test. Only while nothing else uses the clocks. `save` makes it last.
  void skip(std::int64_t milliseconds);
  /// How many milliseconds a reboot would now take from the running clock.
  std::int64_t unsaved() const;

  std::int64_t running() const;
  std::int64_t elapsed() const;
  std::int64_t settled();

 private:
  /// What is stored: the clocks, and the machine's boot and the wall clock's time when they were saved.
  void stored_fields(auto& each, std::string& boot, std::int64_t& wall) {
    each(boot, at_boot_, off_, believed_lead_, least_lead_, ahead_since_, saved_at_, wall);
  }

  /// Compares the wall clock with the running one, and gives by how much it leads. With the mutex held.
  std::int64_t observe();

  const std::string boot_;  // The kernel's id for the time since the machine started.
  // Constant once the store is open.
  std::int64_t at_boot_;  // What the running clock showed, or would have, when the machine started.
  std::int64_t off_ = 0;  // For how long the machine has been off, in all.

  mutable std::mutex mutex_;  // Guards all below.
  std::int64_t believed_lead_ = 0;
  std::int64_t least_lead_ = 0;  // The least that the wall clock has led by since `ahead_since_`.
  std::int64_t ahead_since_;     // Since when it has led by more than is believed.
  std::int64_t saved_at_ = 0;
};

}  // namespace sluice::core
