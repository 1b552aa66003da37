#pragma once

#include <bitset>
#include <chrono>
#include <sluice/time.hpp>
#include <string_view>
#include <vector>

namespace timer {

/// A choice of days.
struct Days {
  sluice::Weekdays of_week = sluice::Weekdays().set();
  std::bitset<32> of_month = std::bitset<32>().set();  ///< Bit 0 stands for the month's last day.
  std::bitset<13> months = std::bitset<13>().set();
  bool either_will_do = false;  ///< A day need be only in one of `of_week` and `of_month`.

  bool include(std::chrono::local_days day) const;
};

/// Times of day on chosen days. It reckons in what the local clock shows, and knows nothing of zones.
class Calendar {
 public:
  using Time = std::chrono::local_seconds;

  /// Invalid if no day is ever among `days`.
  Calendar(std::vector<std::chrono::seconds> times, const Days& days);

  /// From lists such as "02:30, 14:00" and "MON, THU". No days means every day.
  static Calendar from_lists(std::string_view times, std::string_view days);

  /// The last of its times that is not after `now`.
  Time latest(Time now) const;

  Time first_after(Time now) const;

  /// Whether each hour of the day has the same times, as with "every five minutes".
  bool is_hourly() const;

 private:
  /// The first of its days that is reached from `day` in steps of this length, not counting `day` itself.
  std::chrono::local_days next_day(std::chrono::local_days day, std::chrono::days step) const;

  std::vector<std::chrono::seconds> times_;  // In order.
  Days days_;
};

}  // namespace timer
