#pragma once

#include <cstdint>
#include <utility>

#include "calendar.hpp"
#include "zone.hpp"

namespace timer {

/// A calendar in a zone. It places the ticks on a line of time on which each has one place.
///
/// For times of day, such as 02:30, that line is the local clock. So a time that daylight saving skips is passed when
/// the clock jumps over it, and one that it repeats is still one time. A calendar such as "every five minutes" would
/// then rest for the whole repeated hour, so its line is UTC.
class Timetable {
 public:
  /// A place on that line.
  using Time = Calendar::Time;

  enum class Line : std::uint8_t { local_clock, utc };

  Timetable(Calendar calendar, Zone zone, Line line)
      : calendar_(std::move(calendar)), zone_(zone), is_in_utc_(line == Line::utc) {}

  Time place_of(std::chrono::sys_seconds moment) const;

  /// The last tick that is not after `now`.
  Time latest(Time now) const;

  /// If the zone's offset changes meanwhile, this is off by as much.
  std::chrono::seconds wait_for_next(std::chrono::sys_seconds now) const;

  /// What the calendar calls a tick.
  std::chrono::local_seconds local_time_of(Time tick) const;

  std::chrono::sys_seconds moment_of(Time tick) const;

 private:
  Calendar calendar_;
  Zone zone_;
  bool is_in_utc_;
};

}  // namespace timer
