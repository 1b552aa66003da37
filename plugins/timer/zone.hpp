#pragma once

#include <cctz/time_zone.h>

#include <chrono>
#include <optional>
#include <string>

namespace timer {

class Zone {
 public:
  /// The host's own.
  Zone() = default;

  /// By a name such as Europe/Berlin. Invalid if the system knows no such zone.
  explicit Zone(const std::string& name);

  /// How far its clocks are ahead of UTC at that moment.
  std::chrono::seconds offset_at(std::chrono::sys_seconds moment) const;

  std::chrono::local_seconds clock_at(std::chrono::sys_seconds moment) const {
    return std::chrono::local_seconds(moment.time_since_epoch() + offset_at(moment));
  }

  /// When its clocks first reach that time: the first of two if they repeat it, and the jump if they skip it.
  std::chrono::sys_seconds moment_of(std::chrono::local_seconds time) const;

 private:
  std::optional<cctz::time_zone> named_;
};

}  // namespace timer
