// This calls cctz's `detail` functions, because its public ones hold nanoseconds only until the year 2262, and
// 9999-12-31 is how many systems say "for ever".
#include "library/calendar.hpp"

#include <array>
#include <cstdlib>
#include <filesystem>
#include <sluice/error.hpp>
#include <sluice/time.hpp>

namespace sluice::lua {
namespace {

constexpr std::size_t longest_text = 200;

/// 01/02/2026 is not among them: it is January in one country, and February in the next.
constexpr std::array usual_days{"%Y-%m-%d", "%d.%m.%Y",  "%Y/%m/%d",    "%d %b %Y",
                                "%d-%b-%Y", "%b %d, %Y", "%a, %d %b %Y"};
constexpr std::array usual_times{"", "T%H:%M:%E*S", " %H:%M:%E*S", "T%H:%M", " %H:%M"};

/// Whether the format has a conversion with one of these letters.
bool converts(std::string_view format, std::string_view letters) {
  for (auto place = format.find('%'); place != std::string_view::npos; place = format.find('%', place + 1)) {
    place = format.find_first_not_of("EO*:-_0123456789", place + 1);
    if (place == std::string_view::npos || letters.find(format[place]) != std::string_view::npos) {
      return place != std::string_view::npos;
    }
  }
  return false;
}

/// cctz's %Y takes any number of digits, so that 31.12.26 would lie in the year 26.
std::string with_four_digit_years(std::string_view format) {
  std::string strict(format);
  for (auto place = strict.find('%'); place != std::string_view::npos; place = strict.find('%', place + 2)) {
    if (strict.compare(place, 2, "%Y") == 0) {
      strict.insert(place + 1, "E4");
    }
  }
  return strict;
}

/// As if it were UTC, unless the format reads an offset.
std::optional<Date> parse(std::string_view text, std::string_view format) {
  Date date{.has_time = converts(format, "HIkTRrcXs")};
  cctz::detail::femtoseconds fraction{};
  if (!cctz::detail::parse(with_four_digit_years(format), std::string(text), cctz::utc_time_zone(), &date.instant,
                           &fraction)) {
    return std::nullopt;
  }
  date.fraction = std::chrono::duration_cast<std::chrono::nanoseconds>(fraction);
  return date;
}

std::optional<cctz::time_zone> zone_of_offset(std::string_view text) {
  if (text == "Z" || text == "UTC" || text == "GMT") {
    return cctz::utc_time_zone();
  }
  const auto midnight = parse(text, "%Ez");
  if (!midnight || text.size() > 6) {
    return std::nullopt;
  }
  return cctz::fixed_time_zone(-midnight->instant.time_since_epoch());
}

/// Takes the zone from the end of a text that has a time of day.
std::optional<cctz::time_zone> take_offset(std::string_view& text) {
  const std::size_t place = text.find_first_of("+-ZUG", text.find(':'));
  const auto zone = place == std::string_view::npos ? std::nullopt : zone_of_offset(text.substr(place));
  text = zone ? trim(text.substr(0, place)) : text;
  return zone;
}

std::optional<Date> parse_usual(std::string_view text) {
  if (text.size() == 8 && to_number<unsigned>(text)) {
    return parse(text, "%Y%m%d");
  }
  for (const char* day : usual_days) {
    for (const char* time : usual_times) {
      if (const auto date = parse(text, std::string(day) + time)) {
        return date;
      }
    }
  }
  return std::nullopt;
}

/// cctz falls back to UTC in silence if the variable TZ holds a rule, and not a name.
cctz::time_zone local_zone() {
  const cctz::time_zone zone = cctz::local_time_zone();
  const std::int64_t now = wall_time();
  if (zone.lookup(Instant(cctz::seconds(now / 1000))).offset != calendar_fields(now, Zone::local).tm_gmtoff) {
    throw invalid("the host's time zone has no name; give one, such as Europe/Berlin");
  }
  return zone;
}

}  // namespace

cctz::time_zone zone_named(std::string_view name) {
  if (name == "local") {
    return local_zone();
  }
  if (const auto fixed = zone_of_offset(name)) {
    return *fixed;
  }
  // cctz would open any path, and remembers each name that it is asked for.
  const bool is_plain =
      name.size() < 64 && !name.starts_with('/') && name.find("//") == std::string_view::npos &&
      lower(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789/_+-") == std::string_view::npos;
  const char* const folder = std::getenv("TZDIR");
  cctz::time_zone zone;
  if (!is_plain ||
      !std::filesystem::is_regular_file(std::filesystem::path(folder != nullptr ? folder : "/usr/share/zoneinfo") /
                                        name) ||
      !cctz::load_time_zone(std::string(name), &zone)) {
    throw invalid((is_plain ? in_quotes(name) : "this") + " is no time zone such as Europe/Berlin, UTC or +01:00");
  }
  return zone;
}

Date at_civil(Date model, cctz::civil_second civil) {
  model.instant = model.zone.value_or(cctz::utc_time_zone()).lookup(civil).pre;
  return checked(model);
}

Date checked(const Date& date) {
  if (const auto year = date.civil().year(); year < 0 || year > 9999) {
    throw invalid("a date must lie in the years 0 to 9999");
  }
  return date;
}

std::optional<Date> read_date(std::string_view text, std::string_view format, std::optional<cctz::time_zone> zone) {
  text = trim(text);
  if (text.size() > longest_text || format.size() > longest_text || text.find('\0') != std::string_view::npos) {
    return std::nullopt;
  }
  if (converts(format, "Z")) {
    throw invalid("%Z cannot be read, since an abbreviation such as CST names several zones; give the zone itself");
  }
  if (converts(format, "zs")) {
    auto date = parse(text, format);
    if (date) {
      date->zone = take_offset(text).value_or(zone.value_or(cctz::utc_time_zone()));
    }
    return date ? std::optional(checked(*date)) : std::nullopt;
  }
  const auto offset = format.empty() ? take_offset(text) : std::nullopt;
  auto date = format.empty() ? parse_usual(text) : parse(text, format);
  if (!date) {
    return std::nullopt;
  }
  const cctz::civil_second civil = date->civil();
  date->zone = offset ? offset : zone;
  const Date placed = at_civil(*date, civil);
  if (placed.has_time && placed.civil() != civil) {
    throw invalid("the clocks of " + placed.zone->name() + " skip " + std::string(text));
  }
  return placed;
}

std::string write_date(const Date& date, std::string_view format) {
  if (format.size() > longest_text) {
    throw invalid("a date's format may have " + std::to_string(longest_text) + " bytes at most");
  }
  std::string used = with_four_digit_years(format);
  if (format.empty()) {
    used = date.has_time ? "%E4Y-%m-%dT%H:%M:%E*S" : "%E4Y-%m-%d";
    if (date.has_time && date.zone) {
      used += date.zone->lookup(date.instant).offset == 0 ? "Z" : "%Ez";
    }
  }
  const cctz::time_zone zone = converts(used, "zZs") ? zone_of(date) : date.zone.value_or(cctz::utc_time_zone());
  return cctz::detail::format(used, date.instant, date.fraction, zone);
}

std::strong_ordering compare_dates(const Date& left, const Date& right) {
  if (!left.has_time || !right.has_time) {
    return cctz::civil_day(left.civil()) - cctz::civil_day(right.civil()) <=> 0;
  }
  if (left.zone.has_value() != right.zone.has_value()) {
    zone_of(left.zone ? right : left);
  }
  return std::tie(left.instant, left.fraction) <=> std::tie(right.instant, right.fraction);
}

const cctz::time_zone& zone_of(const Date& date) {
  if (!date.zone) {
    throw invalid("the date " + write_date(date) +
                  R"( has no time zone; give one, as in date.parse(text, nil, "Europe/Berlin"))");
  }
  return *date.zone;
}

}  // namespace sluice::lua
