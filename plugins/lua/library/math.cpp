// `math`. What can be exact is. Roots, logarithms and angles are Lua's own, on floats.
#include <cmath>
#include <cstring>
#include <numbers>
#include <sluice/bytes.hpp>

#include "library/library.hpp"
#include "runtime/decimal.hpp"
#include "runtime/operators.hpp"
#include "runtime/values.hpp"

namespace sluice::lua {
namespace {

using decimal::Rounding;

template <Rounding rounding>
int to_whole(lua_State* lua) {
  return push_number(lua, decimal::round(number_at(lua, 1), 0, rounding));
}

int absolute(lua_State* lua) {
  const std::string digits = number_at(lua, 1);
  return push_number(lua, std::string_view(digits).substr(digits.starts_with('-') ? 1 : 0));
}

int whole_and_fraction(lua_State* lua) {
  const std::string digits = number_at(lua, 1);
  const std::string whole = decimal::round(digits, 0, Rounding::down);
  return push_number(lua, whole) + push_number(lua, decimal::subtract(digits, whole));
}

/// Unlike %, it has the sign of the dividend.
int truncated_remainder(lua_State* lua) {
  const std::string dividend = number_at(lua, 1);
  std::string divisor = number_at(lua, 2);
  divisor.erase(0, divisor.starts_with('-') ? 1 : 0);
  return push_number(lua, decimal::modulo(dividend, dividend.starts_with('-') ? '-' + divisor : divisor));
}

template <bool greatest>
int extreme(lua_State* lua) {
  luaL_checkany(lua, 1);
  int best = 1;
  for (int index = 1; index <= lua_gettop(lua); ++index) {
    if (lua_type(lua, index) != LUA_TNUMBER && type_of(lua, index) != Type::date) {
      push_number(lua, number_at(lua, index));
      lua_replace(lua, index);
    }
    if (greatest ? is_less(lua, best, index) : is_less(lua, index, best)) {
      best = index;
    }
  }
  lua_pushvalue(lua, best);
  return 1;
}

int to_integer(lua_State* lua) {
  const auto digits = find_number(lua, 1);
  if (const auto whole = digits ? decimal::to_integer(*digits) : std::nullopt) {
    return push_integer(lua, *whole);
  }
  lua_pushnil(lua);
  return 1;
}

int number_type(lua_State* lua) {
  const Type found = type_of(lua, 1);
  if (!is_number(found)) {
    lua_pushnil(lua);
    return 1;
  }
  return push(lua, found == Type::integer ? "integer" : (found == Type::real ? "float" : "decimal"));
}

/// Lua's own generator would carry its seed into the next run.
int seed(lua_State* lua) {
  std::uint64_t number = 0;
  if (lua_isnone(lua, 1)) {
    std::memcpy(&number, random_bytes(sizeof number).data(), sizeof number);
  } else {
    number = static_cast<std::uint64_t>(integer_at(lua, 1));
  }
  state_of(lua).now.random = std::make_unique<std::mt19937_64>(number);
  return 0;
}

int draw(lua_State* lua) {
  const auto& generator = state_of(lua).now.random;
  if (!generator) {
    lua_pushcfunction(lua, guarded<seed>);
    lua_call(lua, 0, 0);
  }
  const int count = lua_gettop(lua);
  if (count == 0) {
    lua_pushnumber(lua, std::uniform_real_distribution<double>()(*generator));
    return 1;
  }
  const lua_Integer least = count == 1 ? 1 : integer_at(lua, 1);
  const lua_Integer most = integer_at(lua, count);
  luaL_argcheck(lua, least <= most, count, "interval is empty");
  return push_integer(lua, std::uniform_int_distribution<lua_Integer>(least, most)(*generator));
}

}  // namespace

void add_math(lua_State* lua) {
  for (const char* name : {"acos", "asin", "atan", "cos", "deg", "exp", "log", "rad", "sin", "sqrt", "tan"}) {
    add_stock(lua, luaopen_math, {{name, "f"}});
  }
  add_stock(lua, luaopen_math, {{"ult", "i"}});
  add_functions(lua, {{"abs", guarded<absolute>},
                      {"ceil", guarded<to_whole<Rounding::ceiling>>},
                      {"floor", guarded<to_whole<Rounding::floor>>},
                      {"fmod", guarded<truncated_remainder>},
                      {"max", guarded<extreme<true>>},
                      {"min", guarded<extreme<false>>},
                      {"modf", guarded<whole_and_fraction>},
                      {"random", guarded<draw>},
                      {"randomseed", guarded<seed>},
                      {"tointeger", guarded<to_integer>},
                      {"type", guarded<number_type>}});
  lua_pushnumber(lua, HUGE_VAL);
  lua_setfield(lua, -2, "huge");
  lua_pushnumber(lua, std::numbers::pi);
  lua_setfield(lua, -2, "pi");
  lua_pushinteger(lua, LUA_MAXINTEGER);
  lua_setfield(lua, -2, "maxinteger");
  lua_pushinteger(lua, LUA_MININTEGER);
  lua_setfield(lua, -2, "mininteger");
}

}  // namespace sluice::lua
