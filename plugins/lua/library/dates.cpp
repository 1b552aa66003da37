// `date`, and the methods and fields of a date.
#include <cstring>

#include "library/calendar.hpp"
#include "library/library.hpp"
#include "runtime/decimal.hpp"
#include "runtime/origins.hpp"
#include "runtime/tables.hpp"
#include "runtime/values.hpp"

namespace sluice::lua {
namespace {

static_assert(std::is_trivially_copyable_v<Date>);

int push_date(lua_State* lua, const Date& date) {
  std::memcpy(push_userdata(lua, Type::date, sizeof date), &date, sizeof date);
  push(lua, Slot::date_meta);
  lua_setmetatable(lua, -2);
  return 1;
}

Date read_date_at(lua_State* lua, int index, std::string_view format, std::optional<cctz::time_zone> zone) {
  const std::string_view text = text_at(lua, index);
  if (const auto date = read_date(text, format, zone)) {
    return *date;
  }
  if (!format.empty()) {
    throw wrong_value(lua, index, "a date of the form " + excerpt(format));
  }
  throw wrong_value(
      lua, index,
      R"(a date such as 2026-12-31 or 31.12.2026; name any other form, as in date.parse(text, "%m/%d/%Y"))");
}

/// A date, or a text in one of the usual forms.
Date date_at(lua_State* lua, int index) {
  if (type_of(lua, index) != Type::date) {
    return read_date_at(lua, index, "", std::nullopt);
  }
  Date date;
  std::memcpy(static_cast<void*>(&date), bytes_of_userdata(lua, index).data(), sizeof date);
  return date;
}

int parse_date(lua_State* lua) {
  const auto zone = lua_isnoneornil(lua, 3) ? std::nullopt : std::optional(zone_named(text_at(lua, 3)));
  return push_date(lua, read_date_at(lua, 1, text_at(lua, 2, ""), zone));
}

Date now_in_zone(lua_State* lua) {
  const auto now = std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
  const Instant second = std::chrono::floor<cctz::seconds>(now);
  return {second, now - second, zone_named(text_at(lua, 1, "local"))};
}

int now(lua_State* lua) { return push_date(lua, now_in_zone(lua)); }

template <int days>
int day_from_today(lua_State* lua) {
  const Date today = now_in_zone(lua);
  return push_date(lua, at_civil({.zone = today.zone, .has_time = false}, cctz::civil_day(today.civil()) + days));
}

int from_unix(lua_State* lua) {
  const std::string given = number_at(lua, 1);
  const std::string whole = decimal::round(given, 0, decimal::Rounding::floor);
  const std::string rest = decimal::multiply(decimal::subtract(given, whole), "1e9");
  const auto seconds = decimal::to_integer(whole);
  if (!seconds) {
    throw wrong_value(lua, 1, "a number of seconds since 1970");
  }
  const std::chrono::nanoseconds fraction(*decimal::to_integer(decimal::round(rest, 0, decimal::Rounding::down)));
  return push_date(lua, checked({Instant(cctz::seconds(*seconds)), fraction, zone_named(text_at(lua, 2, "UTC"))}));
}

int format_date(lua_State* lua) { return push(lua, write_date(date_at(lua, 1), text_at(lua, 2, ""))); }

int in_zone(lua_State* lua) {
  Date date = date_at(lua, 1);
  zone_of(date);
  date.zone = zone_named(text_at(lua, 2));
  date.has_time = true;
  return push_date(lua, checked(date));
}

struct Span {
  std::int64_t months = 0;
  std::int64_t days = 0;
  std::int64_t seconds = 0;
};

Span span_at(lua_State* lua, int index) {
  constexpr std::pair<std::string_view, Span> units[] = {
      {"years", {.months = 12}},    {"months", {.months = 1}},    {"weeks", {.days = 7}},     {"days", {.days = 1}},
      {"hours", {.seconds = 3600}}, {"minutes", {.seconds = 60}}, {"seconds", {.seconds = 1}}};
  if (!lua_istable(lua, index) || !keys_of(lua, index).integers.empty()) {
    throw wrong_value(lua, index, "a span such as {days = 30}");
  }
  Span span;
  for (const std::string_view name : keys_of(lua, index).names) {
    const auto* const unit = std::ranges::find(units, name, &std::pair<std::string_view, Span>::first);
    if (unit == std::end(units)) {
      throw invalid(excerpt(name) + " is none of years, months, weeks, days, hours, minutes and seconds");
    }
    lua_getfield(lua, index, name.data());
    // More than this leaves the calendar anyway, and the sums cannot overflow.
    const lua_Integer count = std::clamp(integer_at(lua, -1), -(lua_Integer{1} << 40U), lua_Integer{1} << 40U);
    lua_pop(lua, 1);
    span.months += count * unit->second.months;
    span.days += count * unit->second.days;
    span.seconds += count * unit->second.seconds;
  }
  return span;
}

/// Months and days move the calendar, and keep the time of day. Hours are time that passes.
int add_span(lua_State* lua) {
  Date date = date_at(lua, 1);
  const Span span = span_at(lua, 2);
  if (span.months != 0 || span.days != 0) {
    const cctz::civil_second from = date.civil();
    const cctz::civil_month month = cctz::civil_month(from) + span.months;
    const cctz::civil_day day = std::min(cctz::civil_day(month) + (from.day() - 1), cctz::civil_day(month + 1) - 1);
    const auto time_of_day = date.has_time ? from - cctz::civil_second(cctz::civil_day(from)) : 0;
    date = at_civil(date, cctz::civil_second(day + span.days) + time_of_day);
  }
  date.instant += cctz::seconds(span.seconds);
  date.has_time |= span.seconds != 0;
  return push_date(lua, checked(date));
}

int start_of(lua_State* lua) {
  constexpr const char* periods[] = {"day", "week", "month", "year", nullptr};
  const Date date = date_at(lua, 1);
  const cctz::civil_day day(date.civil());
  const cctz::civil_day starts[] = {day, cctz::prev_weekday(day + 1, cctz::weekday::monday), cctz::civil_month(day),
                                    cctz::civil_year(day)};
  return push_date(
      lua, at_civil({.zone = date.zone, .has_time = false}, starts[luaL_checkoption(lua, 2, nullptr, periods)]));
}

int days_between(lua_State* lua) {
  return push_integer(lua, cctz::civil_day(date_at(lua, 2).civil()) - cctz::civil_day(date_at(lua, 1).civil()));
}

std::string seconds_of(const Date& date) {
  return decimal::add(std::to_string(date.instant.time_since_epoch().count()),
                      std::to_string(date.fraction.count()) + "e-9");
}

int seconds_between(lua_State* lua) {
  const Date from = date_at(lua, 1);
  const Date to = date_at(lua, 2);
  if (from.zone.has_value() != to.zone.has_value()) {
    zone_of(from.zone ? to : from);
  }
  return push_number(lua, decimal::shortest(decimal::subtract(seconds_of(to), seconds_of(from))));
}

int less(lua_State* lua) { return push_boolean(lua, std::is_lt(compare_dates(date_at(lua, 1), date_at(lua, 2)))); }

int at_most(lua_State* lua) { return push_boolean(lua, std::is_lteq(compare_dates(date_at(lua, 1), date_at(lua, 2)))); }

/// Its upvalue is the table `date`, whose functions are the methods.
int member(lua_State* lua) {
  const Date date = date_at(lua, 1);
  const std::string_view name = text_at(lua, 2);
  if (name == "unix") {
    zone_of(date);
    return push_number(lua, decimal::shortest(seconds_of(date)));
  }
  const cctz::civil_second civil = date.civil();
  const std::pair<std::string_view, lua_Integer> fields[] = {
      {"year", civil.year()},
      {"month", civil.month()},
      {"day", civil.day()},
      {"hour", civil.hour()},
      {"minute", civil.minute()},
      {"second", civil.second()},
      {"weekday", static_cast<int>(cctz::get_weekday(cctz::civil_day(civil))) + 1}};
  for (const auto& [field, value] : fields) {
    if (field == name) {
      return push_integer(lua, value);
    }
  }
  if (lua_getfield(lua, lua_upvalueindex(1), name.data()) == LUA_TNIL) {
    throw invalid("a date has no " + excerpt(name));
  }
  return 1;
}

}  // namespace

void add_date(lua_State* lua) {
  add_functions(lua, {{"add", guarded<add_span>},
                      {"days_between", guarded<days_between>},
                      {"format", guarded<format_date>},
                      {"from_unix", guarded<from_unix>},
                      {"in_zone", guarded<in_zone>},
                      {"now", guarded<now>},
                      {"parse", guarded<parse_date>},
                      {"seconds_between", guarded<seconds_between>},
                      {"start_of", guarded<start_of>},
                      {"today", guarded<day_from_today<0>>},
                      {"tomorrow", guarded<day_from_today<1>>},
                      {"yesterday", guarded<day_from_today<-1>>}});
  push_metatable(lua, "date",
                 {{"__tostring", guarded<format_date>}, {"__lt", guarded<less>}, {"__le", guarded<at_most>}});
  lua_pushvalue(lua, -2);
  lua_pushcclosure(lua, guarded<member>, 1);
  lua_setfield(lua, -2, "__index");
  store(lua, Slot::date_meta);
}

}  // namespace sluice::lua
