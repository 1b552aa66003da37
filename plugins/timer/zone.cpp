#include "zone.hpp"

#include <sluice/error.hpp>
#include <sluice/time.hpp>

namespace timer {

namespace chrono = std::chrono;

Zone::Zone(const std::string& name) {
  // cctz would open any path.
  const bool is_path = name.starts_with('/') || name.find_first_of(".:") != std::string::npos;
  if (is_path || !cctz::load_time_zone(name, &named_.emplace())) {
    throw sluice::invalid("TimeZone: " + sluice::in_quotes(name) +
                          " is not in this system's tzdata; write a name such as Europe/Berlin or UTC");
  }
}

chrono::seconds Zone::offset_at(chrono::sys_seconds moment) const {
  if (named_) {
    return chrono::seconds(named_->lookup(moment).offset);
  }
  const chrono::milliseconds time = moment.time_since_epoch();
  return chrono::seconds(sluice::calendar_fields(time.count(), sluice::Zone::local).tm_gmtoff);
}

chrono::sys_seconds Zone::moment_of(chrono::local_seconds time) const {
  const chrono::sys_seconds in_utc(time.time_since_epoch());
  const auto by_earlier_offset = in_utc - offset_at(in_utc - chrono::days(1));
  if (clock_at(by_earlier_offset) == time) {
    return by_earlier_offset;
  }
  // The offset has changed. If the time was skipped, this walks on to the jump, which is an hour away at most.
  auto moment = in_utc - offset_at(in_utc + chrono::days(1));
  while (clock_at(moment) < time) {
    moment += chrono::seconds(1);
  }
  return moment;
}

}  // namespace timer
