#pragma once

#include <sluice/extensions/lanes.h>

#include <mutex>
#include <optional>
#include <string>

#include "base/clock.hpp"

namespace sluice::core {

/// A call on a lane that has shown no progress for a long time.
struct Stall {
  std::string what;
  std::int64_t since = 0;  ///< By the wall clock.
  std::string resource{};
};

/// What a lane's thread is doing in a plugin, and when that last got on. Safe to use from any thread.
class LaneCall {
 public:
  /// The extension SLUICE_LANES. It tells the call that the calling thread has begun.
  static const sluice_lanes_api api;

  void begin(std::string_view what) noexcept;
  void end() noexcept;

  /// Nothing unless a call is under way, and has shown no progress for that long.
  std::optional<Stall> stall(Milliseconds silence) const;

 private:
  void note_progress(std::string_view what) noexcept;

  mutable std::mutex mutex_;  // Guards all below.
  std::string what_;
  std::optional<Clock::time_point> heard_;
};

}  // namespace sluice::core
