#include "base/clock.hpp"

#include <sluice/units.hpp>

namespace sluice::core {

std::optional<Milliseconds> parse_duration(std::string_view text) { return read_duration(text); }

Milliseconds backoff(int failures, Milliseconds most) {
  const Milliseconds full = std::min(most, Milliseconds(std::int64_t{100} << std::clamp(failures - 1, 0, 30)));
  return full - full * random_below(250) / 1000;
}

}  // namespace sluice::core
