// Dates as people and programs write them. Each function throws an invalid Error for what it cannot do.
#pragma once

#include <cctz/civil_time.h>
#include <cctz/time_zone.h>

#include <compare>
#include <optional>
#include <string>
#include <string_view>

namespace sluice::lua {

using Instant = cctz::time_point<cctz::seconds>;

/// A day, or a time of a day. No zone is made up for one that was written without.
struct Date {
  Instant instant{};  ///< Without a zone, as if that were UTC.
  std::chrono::nanoseconds fraction{};
  std::optional<cctz::time_zone> zone{};
  bool has_time = true;

  cctz::civil_second civil() const { return cctz::convert(instant, zone.value_or(cctz::utc_time_zone())); }
};

/// A name such as Europe/Berlin, UTC, an offset such as +01:00, or "local" for the host's zone.
cctz::time_zone zone_named(std::string_view name);

/// `model` with that wall clock time. One that occurs twice is the first, and one that the clocks skip is moved on.
Date at_civil(Date model, cctz::civil_second civil);
/// Invalid outside the years 0 to 9999.
Date checked(const Date& date);

/// `format` is that of strptime, or empty for the usual ones. `zone` is for a text that names none.
std::optional<Date> read_date(std::string_view text, std::string_view format, std::optional<cctz::time_zone> zone);

/// `format` is that of strftime, or empty for ISO 8601.
std::string write_date(const Date& date, std::string_view format = {});

std::strong_ordering compare_dates(const Date& left, const Date& right);

/// Invalid if the date has none.
const cctz::time_zone& zone_of(const Date& date);

}  // namespace sluice::lua
