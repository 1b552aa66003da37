#pragma once

#include <bitset>
#include <chrono>
#include <string_view>
#include <vector>

namespace timer {

/// Times of day on days of the week. It reckons in what the local clock shows, and knows nothing of zones: so a time
/// that daylight saving skips is passed when the clock jumps over it, and one that it repeats is still one time.
class Calendar {
 public:
  using Time = std::chrono::local_seconds;

  /// From lists such as "02:30, 14:00" and "MON, THU". No days means every day.
  Calendar(std::string_view times, std::string_view days);

  /// The last of its times that is not after `now`.
  Time latest(Time now) const;

  Time first_after(Time now) const;

 private:
  /// In order, from a week before `now` to a week after it.
  std::vector<Time> around(Time now) const;

  std::vector<std::chrono::seconds> times_;
  std::bitset<7> days_;  // From Sunday.
};

}  // namespace timer
