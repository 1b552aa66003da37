// The last tick and the next of a cron expression lie on either side of any time, and no tick lies between them.
#include "timer/cron.hpp"

#include <optional>

#include "target.hpp"

FUZZ_TARGET(input) {
  namespace chrono = std::chrono;
  const auto days = chrono::days(fuzz::take_choice(input, 256) * 13);
  const auto seconds = chrono::seconds(fuzz::take_choice(input, 256) * 338);
  const timer::Calendar::Time now = chrono::local_days(chrono::year(2024) / 1 / 1) + days + seconds;
  std::optional<timer::Calendar> calendar;
  if (!fuzz::accepts([&] { calendar = timer::parse_cron(input); })) {
    return;
  }
  const auto last = calendar->latest(now);
  const auto next = calendar->first_after(now);
  REQUIRE(last <= now && now < next);
  REQUIRE(calendar->first_after(last) == next);
  REQUIRE(calendar->latest(next) == next && calendar->latest(next - chrono::seconds(1)) == last);
}
