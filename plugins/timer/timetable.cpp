#include "timetable.hpp"

namespace timer {

namespace chrono = std::chrono;

Timetable::Time Timetable::place_of(chrono::sys_seconds moment) const {
  return is_in_utc_ ? Time(moment.time_since_epoch()) : zone_.clock_at(moment);
}

Timetable::Time Timetable::latest(Time now) const {
  if (!is_in_utc_) {
    return calendar_.latest(now);
  }
  const auto latest_with = [&](chrono::seconds offset) { return calendar_.latest(now + offset) - offset; };
  const Time guess = latest_with(zone_.offset_at(moment_of(now)));
  // The offset may have changed since that tick, which then belongs to the earlier one.
  return latest_with(zone_.offset_at(moment_of(guess)));
}

chrono::seconds Timetable::wait_for_next(chrono::sys_seconds now) const {
  const auto clock = zone_.clock_at(now);
  return calendar_.first_after(clock) - clock;
}

chrono::local_seconds Timetable::local_time_of(Time tick) const {
  return is_in_utc_ ? zone_.clock_at(moment_of(tick)) : tick;
}

chrono::sys_seconds Timetable::moment_of(Time tick) const {
  return is_in_utc_ ? chrono::sys_seconds(tick.time_since_epoch()) : zone_.moment_of(tick);
}

}  // namespace timer
