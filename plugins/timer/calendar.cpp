#include "calendar.hpp"

#include <algorithm>
#include <sluice/error.hpp>
#include <sluice/text.hpp>
#include <sluice/time.hpp>

namespace timer {
namespace {

namespace chrono = std::chrono;

constexpr std::string_view separators = ", \t\r\n";

chrono::seconds parse_time(const std::string& text) {
  const auto fields = sluice::split(text, ":");
  const auto field = [&](std::size_t place) {
    return place < fields.size() ? sluice::to_number<unsigned>(fields[place]).value_or(60) : 0;
  };
  if (fields.size() < 2 || fields.size() > 3 || field(0) > 23 || field(1) > 59 || field(2) > 59) {
    throw sluice::invalid("At: " + sluice::in_quotes(text) + " is not a time of day such as 02:30 or 14:00:30");
  }
  return chrono::hours(field(0)) + chrono::minutes(field(1)) + chrono::seconds(field(2));
}

}  // namespace

bool Days::include(chrono::local_days day) const {
  const chrono::year_month_day date(day);
  const bool is_last = date.day() == (date.year() / date.month() / chrono::last).day();
  const bool by_month = of_month[static_cast<unsigned>(date.day())] || (of_month[0] && is_last);
  const bool by_week = of_week[chrono::weekday(day).c_encoding()];
  return months[static_cast<unsigned>(date.month())] && (either_will_do ? by_month || by_week : by_month && by_week);
}

Calendar::Calendar(std::vector<chrono::seconds> times, const Days& days) : times_(std::move(times)), days_(days) {
  std::ranges::sort(times_);
  next_day(chrono::local_days{}, chrono::days(1));
}

Calendar Calendar::from_lists(std::string_view times, std::string_view days) {
  std::vector<chrono::seconds> parsed;
  for (const std::string& time : sluice::split(times, separators)) {
    parsed.push_back(parse_time(time));
  }
  if (parsed.empty()) {
    throw sluice::invalid("At needs a time of day, such as 02:30");
  }
  sluice::Weekdays weekdays;
  for (const std::string& day : sluice::split(days, separators)) {
    const auto named = sluice::parse_weekdays(day);
    if (!named) {
      throw sluice::invalid("Days: " + sluice::in_quotes(day) +
                            " is not one of MON, TUE, WED, THU, FRI, SAT, SUN, or a range of them");
    }
    weekdays |= *named;
  }
  return {std::move(parsed), weekdays.any() ? Days{.of_week = weekdays} : Days{}};
}

Calendar::Time Calendar::latest(Time now) const {
  const auto today = chrono::floor<chrono::days>(now);
  const auto later = std::ranges::upper_bound(times_, now - today);
  if (days_.include(today) && later != times_.begin()) {
    return today + *std::prev(later);
  }
  return next_day(today, chrono::days(-1)) + times_.back();
}

Calendar::Time Calendar::first_after(Time now) const {
  const auto today = chrono::floor<chrono::days>(now);
  const auto later = std::ranges::upper_bound(times_, now - today);
  if (days_.include(today) && later != times_.end()) {
    return today + *later;
  }
  return next_day(today, chrono::days(1)) + times_.front();
}

bool Calendar::is_hourly() const {
  return std::ranges::all_of(times_, [&](chrono::seconds time) {
    return std::ranges::binary_search(times_, (time + chrono::hours(1)) % chrono::days(1));
  });
}

chrono::local_days Calendar::next_day(chrono::local_days day, chrono::days step) const {
  // The rarest day is a 29 February on a given day of the week, which can be 40 years away.
  constexpr int longest_wait = 41 * 366;
  for (int count = 0; count < longest_wait; ++count) {
    day += step;
    if (days_.include(day)) {
      return day;
    }
  }
  throw sluice::invalid("none of its months has such a day, so it would never tick");
}

}  // namespace timer
