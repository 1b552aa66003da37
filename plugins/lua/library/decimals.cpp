// `decimal`: rounding, and numbers for people.
#include "library/library.hpp"
#include "library/typed_numbers.hpp"
#include "runtime/decimal.hpp"
#include "runtime/origins.hpp"
#include "runtime/values.hpp"

namespace sluice::lua {
namespace {

int round_decimal(lua_State* lua) {
  constexpr const char* roundings[] = {"half_up", "half_even", "down", "up", "floor", "ceiling", nullptr};
  const auto rounding = static_cast<decimal::Rounding>(luaL_checkoption(lua, 3, "half_up", roundings));
  return push_number(lua, decimal::round(number_at(lua, 1), integer_at(lua, 2, 0), rounding));
}

int trim_zeros(lua_State* lua) { return push_number(lua, decimal::shortest(number_at(lua, 1))); }

int parse_decimal(lua_State* lua) {
  if (is_number(type_of(lua, 1))) {
    return push_number(lua, number_at(lua, 1));
  }
  const std::string_view text = text_at(lua, 1);
  const std::string_view point = text_at(lua, 2, "");
  luaL_argcheck(lua, point.empty() || point == "." || point == ",", 2, R"(the decimal point is "." or ",")");
  if (const auto digits = read_typed_number(text, point.empty() ? std::nullopt : std::optional(point.front()))) {
    return push_number(lua, *digits);
  }
  if (point.empty() && is_ambiguous_number(text)) {
    throw wrong_value(lua, 1, R"(a number with one meaning; name the decimal point, as in decimal.parse(text, ","))");
  }
  throw wrong_value(lua, 1, point.empty() ? "a number" : "a number with the decimal point " + in_quotes(point));
}

int format_decimal(lua_State* lua) {
  const std::string given = number_at(lua, 1);
  const std::string digits = lua_isnoneornil(lua, 2)
                                 ? decimal::expand(given)
                                 : decimal::round(given, integer_at(lua, 2), decimal::Rounding::half_up);
  const std::string_view point = text_at(lua, 3, ".");
  const std::string_view group = text_at(lua, 4, "");
  luaL_argcheck(lua, group.size() <= 4 && group != point, 4, "one character other than the decimal point is needed");
  const std::size_t end = std::min(digits.find('.'), digits.size());
  std::string text;
  for (std::size_t place = 0; place < end; ++place) {
    text += digits[place];
    if (digits[place] != '-' && place + 1 < end && (end - place - 1) % 3 == 0) {
      text += group;
    }
  }
  return push(lua, end < digits.size() ? text.append(point).append(digits, end + 1) : text);
}

}  // namespace

void add_decimal(lua_State* lua) {
  add_functions(lua, {{"format", guarded<format_decimal>},
                      {"parse", guarded<parse_decimal>},
                      {"round", guarded<round_decimal>},
                      {"trim", guarded<trim_zeros>}});
}

}  // namespace sluice::lua
