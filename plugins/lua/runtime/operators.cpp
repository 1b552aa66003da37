#include "runtime/operators.hpp"

#include <cmath>
#include <compare>

#include "runtime/decimal.hpp"
#include "runtime/origins.hpp"
#include "runtime/values.hpp"

namespace sluice::lua {
namespace {

/// As math.huge is.
bool is_infinite(lua_State* lua, int index) {
  return type_of(lua, index) == Type::real && !std::isfinite(lua_tonumber(lua, index));
}

bool has_metamethod(lua_State* lua, int left, int right, const char* name) {
  const bool found = push_metamethod(lua, left, name) || push_metamethod(lua, right, name);
  lua_pop(lua, found ? 1 : 0);
  return found;
}

struct Arithmetic {
  int code;
  const char* metamethod;
  /// False if the result is no integer of 64 bits.
  bool (*on_integers)(lua_Integer left, lua_Integer right, lua_Integer* result);
  std::string (*on_decimals)(std::string_view left, std::string_view right);
};

std::string to_the_power(std::string_view base, std::string_view exponent) {
  if (const auto whole = decimal::to_integer(exponent)) {
    return decimal::power(base, *whole);
  }
  const double result = std::pow(decimal::to_double(base), decimal::to_double(exponent));
  if (!std::isfinite(result)) {
    throw invalid("this power is no finite number");
  }
  return decimal::from_double(result);
}

constexpr Arithmetic addition{
    LUA_OPADD, "__add", [](auto left, auto right, auto* sum) { return !__builtin_add_overflow(left, right, sum); },
    decimal::add};
constexpr Arithmetic subtraction{
    LUA_OPSUB, "__sub", [](auto left, auto right, auto* rest) { return !__builtin_sub_overflow(left, right, rest); },
    decimal::subtract};
constexpr Arithmetic multiplication{
    LUA_OPMUL, "__mul", [](auto left, auto right, auto* all) { return !__builtin_mul_overflow(left, right, all); },
    decimal::multiply};
constexpr Arithmetic division{LUA_OPDIV, "__div",
                              [](auto left, auto right, auto* quotient) {
                                *quotient = right > 0 ? left / right : 0;
                                return right > 0 && left % right == 0;
                              },
                              decimal::divide};
constexpr Arithmetic floor_division{LUA_OPIDIV, "__idiv",
                                    [](auto left, auto right, auto* quotient) {
                                      *quotient = right > 0 ? left / right : 0;
                                      return right > 0 && left >= 0;
                                    },
                                    decimal::floor_divide};
constexpr Arithmetic floor_remainder{LUA_OPMOD, "__mod",
                                     [](auto left, auto right, auto* rest) {
                                       *rest = right > 0 ? left % right : 0;
                                       return right > 0 && left >= 0;
                                     },
                                     decimal::modulo};
constexpr Arithmetic exponentiation{LUA_OPPOW, "__pow", [](auto, auto, auto*) { return false; }, to_the_power};

/// Leaves the result above the two operands on top of the stack, or in their place.
template <const Arithmetic& how>
int compute(lua_State* lua) {
  const int right = lua_gettop(lua);
  const int left = right - 1;
  if (lua_Integer result = 0; lua_isinteger(lua, left) != 0 && lua_isinteger(lua, right) != 0 &&
                              how.on_integers(lua_tointeger(lua, left), lua_tointeger(lua, right), &result)) {
    return push_integer(lua, result);
  }
  if (has_metamethod(lua, left, right, how.metamethod)) {
    lua_arith(lua, how.code);
    return 1;
  }
  if (is_infinite(lua, left) || is_infinite(lua, right)) {
    lua_pushnumber(lua, double_at(lua, left));
    lua_pushnumber(lua, double_at(lua, right));
    lua_arith(lua, how.code);
    return 1;
  }
  const std::string first = number_at(lua, left);
  return push_number(lua, how.on_decimals(first, number_at(lua, right)));
}

int negate(lua_State* lua) {
  lua_settop(lua, 1);
  if (has_metamethod(lua, 1, 1, "__unm")) {
    lua_arith(lua, LUA_OPUNM);
    return 1;
  }
  lua_pushinteger(lua, 0);
  lua_insert(lua, 1);
  return compute<subtraction>(lua);
}

std::partial_ordering compare_numbers(lua_State* lua, int left, int right) {
  if (lua_isinteger(lua, left) != 0 && lua_isinteger(lua, right) != 0) {
    return lua_tointeger(lua, left) <=> lua_tointeger(lua, right);
  }
  if (is_infinite(lua, left) || is_infinite(lua, right)) {
    return double_at(lua, left) <=> double_at(lua, right);
  }
  const std::string first = number_at(lua, left);
  return decimal::compare(first, number_at(lua, right)) <=> 0;
}

/// A code such as "12e3" is not taken for a number.
std::optional<std::string> number_in(std::string_view text) {
  return text.find_first_of("eE") == std::string_view::npos ? decimal::from_text(text) : std::nullopt;
}

/// "10" comes after "9", as two cells of a CSV file should.
std::partial_ordering compare_texts(std::string_view left, std::string_view right) {
  const auto first = number_in(left);
  const auto second = first ? number_in(right) : std::nullopt;
  return second ? decimal::compare(*first, *second) <=> 0 : left <=> right;
}

/// None if a metamethod must decide.
std::optional<std::partial_ordering> compare(lua_State* lua, int left, int right) {
  const Type first = type_of(lua, left);
  const Type second = type_of(lua, right);
  if (first == Type::text && second == Type::text) {
    return compare_texts(view(lua, left), view(lua, right));
  }
  if (first == Type::date || second == Type::date || has_metamethod(lua, left, right, "__lt") ||
      has_metamethod(lua, left, right, "__le")) {
    return std::nullopt;
  }
  if (first == Type::text && !is_number(second)) {
    throw wrong_value(lua, right, "a text or a number");
  }
  return compare_numbers(lua, left, right);
}

bool is_at_most(lua_State* lua, int left, int right) {
  const auto order = compare(lua, left, right);
  return order ? std::is_lteq(*order) : lua_compare(lua, left, right, LUA_OPLE) != 0;
}

template <bool (*holds_for)(lua_State*, int, int), int left, int right, bool expected = true>
int relation(lua_State* lua) {
  return push_boolean(lua, holds_for(lua, left, right) == expected);
}

int concatenate(lua_State* lua) {
  const int count = lua_gettop(lua);
  for (int index = 1; index <= count; ++index) {
    if (!has_metamethod(lua, index, index, "__concat")) {
      text_at(lua, index);
    }
  }
  lua_concat(lua, count);
  return 1;
}

int literal(lua_State* lua) {
  const std::string digits = number_at(lua, 1);
  return push_number(lua, digits.find_first_of("eE") == std::string::npos ? digits : decimal::expand(digits));
}

/// A bound of a loop, or an operand of a bitwise operator.
int whole(lua_State* lua) {
  lua_settop(lua, 1);
  if (lua_type(lua, 1) != LUA_TNUMBER && !lua_istable(lua, 1)) {
    push_number(lua, number_at(lua, 1));
    make_plain(lua, 2);
  }
  return 1;
}

/// Its upvalues are the next number, the last, the step, and whether that is positive.
int next_number(lua_State* lua) {
  lua_settop(lua, 0);
  for (const int upvalue : {1, 2, 1, 3}) {
    lua_pushvalue(lua, lua_upvalueindex(upvalue));
  }
  if (holds(lua, lua_upvalueindex(4)) ? is_less(lua, 2, 1) : is_less(lua, 1, 2)) {
    return 0;
  }
  add_top_two(lua);
  lua_replace(lua, lua_upvalueindex(1));
  lua_settop(lua, 1);
  return 1;
}

/// The iterator for `for i = first, last, step`.
int count_exactly(lua_State* lua) {
  const std::string step = lua_gettop(lua) < 3 ? "1" : number_at(lua, 3);
  const int direction = decimal::compare(step, "0");
  if (direction == 0) {
    throw invalid("the step of a loop is zero");
  }
  push_number(lua, number_at(lua, 1));
  if (is_infinite(lua, 2)) {
    lua_pushvalue(lua, 2);
  } else {
    push_number(lua, number_at(lua, 2));
  }
  push_number(lua, step);
  push_boolean(lua, direction > 0);
  lua_pushcclosure(lua, guarded<next_number>, 4);
  return 1;
}

}  // namespace

bool are_equal(lua_State* lua, int left, int right) {
  const Type first = type_of(lua, left);
  const Type second = type_of(lua, right);
  if (is_nothing(first) || is_nothing(second)) {
    return is_nothing(first) && is_nothing(second);
  }
  const auto is_numeric = [&](Type type, int index) {
    return is_number(type) || (type == Type::text && find_number(lua, index));
  };
  if ((is_number(first) || is_number(second)) && is_numeric(first, left) && is_numeric(second, right)) {
    return std::is_eq(compare_numbers(lua, left, right));
  }
  const bool may_be_dates =
      (first == Type::date || first == Type::text) && (second == Type::date || second == Type::text);
  if (may_be_dates && (first == Type::date || second == Type::date)) {
    return is_at_most(lua, left, right) && is_at_most(lua, right, left);
  }
  return lua_compare(lua, left, right, LUA_OPEQ) != 0;
}

bool is_less(lua_State* lua, int left, int right) {
  const auto order = compare(lua, left, right);
  return order ? std::is_lt(*order) : lua_compare(lua, left, right, LUA_OPLT) != 0;
}

Order order_for(lua_State* lua, int list) {
  bool has_word = false;
  bool has_only_texts = true;
  for (lua_Integer place = 1; has_only_texts && lua_rawgeti(lua, list, place) != LUA_TNIL; ++place) {
    state_of(lua).budget.check();
    has_only_texts = type_of(lua, -1) == Type::text;
    has_word = has_word || (has_only_texts && !number_in(view(lua, -1)));
    lua_pop(lua, 1);
  }
  lua_pop(lua, has_only_texts ? 1 : 0);
  if (has_only_texts && has_word) {
    return [](lua_State* state, int left, int right) { return text_at(state, left) < text_at(state, right); };
  }
  return is_less;
}

void add_top_two(lua_State* lua) {
  const int place = lua_gettop(lua) - 1;
  compute<addition>(lua);
  lua_copy(lua, -1, place);
  lua_settop(lua, place);
}

void open_operators(lua_State* lua) {
  add_functions(lua, {{"add", guarded<compute<addition>>},
                      {"sub", guarded<compute<subtraction>>},
                      {"mul", guarded<compute<multiplication>>},
                      {"div", guarded<compute<division>>},
                      {"idiv", guarded<compute<floor_division>>},
                      {"mod", guarded<compute<floor_remainder>>},
                      {"pow", guarded<compute<exponentiation>>},
                      {"neg", guarded<negate>},
                      {"eq", guarded<relation<are_equal, 1, 2>>},
                      {"ne", guarded<relation<are_equal, 1, 2, false>>},
                      {"lt", guarded<relation<is_less, 1, 2>>},
                      {"gt", guarded<relation<is_less, 2, 1>>},
                      {"le", guarded<relation<is_at_most, 1, 2>>},
                      {"ge", guarded<relation<is_at_most, 2, 1>>},
                      {"concat", guarded<concatenate>},
                      {"count", guarded<count_exactly>},
                      {"decimal", guarded<literal>},
                      {"whole", guarded<whole>}});
}

}  // namespace sluice::lua
