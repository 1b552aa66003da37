// The functions that stand in no table, such as `pairs` and `tostring`.
#include <charconv>

#include "library/library.hpp"
#include "runtime/json_values.hpp"
#include "runtime/origins.hpp"
#include "runtime/run_values.hpp"
#include "runtime/tables.hpp"
#include "runtime/values.hpp"

namespace sluice::lua {
namespace {

int type(lua_State* lua) {
  luaL_checkany(lua, 1);
  switch (type_of(lua, 1)) {
    case Type::null:
      return push(lua, "null");
    case Type::decimal:
      return push(lua, "number");
    case Type::date:
      return push(lua, "date");
    case Type::header:
      return push(lua, "table");
    default:
      return push(lua, luaL_typename(lua, 1));
  }
}

int to_string(lua_State* lua) {
  lua_settop(lua, 1);
  // After a field was found missing, this nil is most likely that field, which must not become the text "nil".
  const bool is_harmless_nil = lua_isnil(lua, 1) && !state_of(lua).now.has_missed_field;
  if (is_harmless_nil || lua_isboolean(lua, 1) || push_metamethod(lua, 1, "__tostring")) {
    luaL_tolstring(lua, 1, nullptr);
  } else {
    text_at(lua, 1);
  }
  return 1;
}

/// Lua's own wraps around at 64 bits.
int number_in_base(lua_State* lua, std::string_view digits, lua_Integer base) {
  luaL_argcheck(lua, base >= 2 && base <= 36, 2, "base out of range");
  lua_Integer number = 0;
  const char* const end = digits.data() + digits.size();
  const auto result = std::from_chars(digits.data(), end, number, static_cast<int>(base));
  if (result.ptr == end && result.ec == std::errc::result_out_of_range) {
    throw invalid(excerpt(digits) + " does not fit into 64 bits");
  }
  if (result.ptr != end || result.ec != std::errc{}) {
    lua_pushnil(lua);
    return 1;
  }
  return push_integer(lua, number);
}

int convert_to_number(lua_State* lua) {
  if (!lua_isnoneornil(lua, 2)) {
    return number_in_base(lua, trim(text_at(lua, 1)), integer_at(lua, 2));
  }
  if (const auto digits = find_number(lua, 1)) {
    return push_number(lua, *digits);
  }
  if (const std::string_view text = type_of(lua, 1) == Type::text ? trim(view(lua, 1)) : "";
      text.starts_with("0x") || text.starts_with("0X")) {
    return number_in_base(lua, text.substr(2), 16);
  }
  lua_pushnil(lua);
  return 1;
}

int assert_that(lua_State* lua) {
  if (holds(lua, 1)) {
    return lua_gettop(lua);
  }
  throw invalid(std::string(text_at(lua, 2, "assertion failed")));
}

int select_arguments(lua_State* lua) {
  const int count = lua_gettop(lua) - 1;
  if (type_of(lua, 1) == Type::text && view(lua, 1) == "#") {
    return push_integer(lua, count);
  }
  const lua_Integer first = integer_at(lua, 1);
  luaL_argcheck(lua, first != 0 && first >= -count, 1, "index out of range");
  return static_cast<int>(first < 0 ? -first : std::max<lua_Integer>(count - first + 1, 0));
}

/// Pushes the first key behind `place` in the list of keys that the table still has, and its value, or else nil.
int push_next_field(lua_State* lua, int table, int keys, std::int64_t& place) {
  while (lua_rawgeti(lua, keys, ++place) != LUA_TNIL) {
    lua_pushvalue(lua, -1);
    if (lua_rawget(lua, table) != LUA_TNIL) {
      return 2;
    }
    lua_pop(lua, 2);
  }
  return 1;
}

/// Its upvalues are the table, its keys, and the place in those.
int next_pair(lua_State* lua) {
  std::int64_t place = lua_tointeger(lua, lua_upvalueindex(3));
  const int results = push_next_field(lua, lua_upvalueindex(1), lua_upvalueindex(2), place);
  lua_pushinteger(lua, place);
  lua_replace(lua, lua_upvalueindex(3));
  return results;
}

int pairs(lua_State* lua) {
  lua_settop(lua, 1);
  if (push_metamethod(lua, 1, "__pairs")) {
    lua_pushvalue(lua, 1);
    lua_call(lua, 1, 3);
    return 3;
  }
  if (type_of(lua, 1) == Type::header) {
    push_all_headers(lua);
  } else if (!lua_istable(lua, 1)) {
    throw wrong_value(lua, 1, "a record or a list");
  }
  push_keys(lua, -1);
  lua_pushinteger(lua, 0);
  lua_pushcclosure(lua, guarded<next_pair>, 3);
  return 1;
}

/// Ordering the keys takes a while, so they are kept for as long as the calls walk through one table.
int next(lua_State* lua) {
  luaL_checktype(lua, 1, LUA_TTABLE);
  lua_settop(lua, 2);
  std::int64_t& place = state_of(lua).now.next_place;
  push(lua, Slot::next_table);
  push(lua, Slot::next_keys);
  const auto is_at_key = [&] {
    lua_rawgeti(lua, 4, place);
    const bool same = lua_rawequal(lua, 2, -1) != 0;
    lua_pop(lua, 1);
    return same;
  };
  if (lua_isnil(lua, 2) || lua_rawequal(lua, 1, 3) == 0 || !is_at_key()) {
    lua_pushvalue(lua, 1);
    store(lua, Slot::next_table);
    push_keys(lua, 1);
    lua_copy(lua, -1, 4);
    store(lua, Slot::next_keys);
    for (place = 0; !is_at_key(); ++place) {
      luaL_argcheck(lua, place < static_cast<std::int64_t>(lua_rawlen(lua, 4)), 2, "the table has no such key");
    }
  }
  return push_next_field(lua, 1, 4, place);
}

int next_item(lua_State* lua) {
  const lua_Integer place = luaL_intop(+, luaL_checkinteger(lua, 2), 1);
  lua_pushinteger(lua, place);
  return lua_geti(lua, 1, place) == LUA_TNIL ? 1 : 2;
}

int ipairs(lua_State* lua) {
  length_of_list(lua, 1);
  lua_pushcfunction(lua, guarded<next_item>);
  lua_pushvalue(lua, 1);
  lua_pushinteger(lua, 0);
  return 3;
}

int get_metatable(lua_State* lua) {
  if (!lua_istable(lua, 1) || has_our_metatable(lua, 1) || lua_getmetatable(lua, 1) == 0) {
    lua_pushnil(lua);
  } else {
    luaL_getmetafield(lua, 1, "__metatable");
  }
  return 1;
}

int set_metatable(lua_State* lua) {
  luaL_checktype(lua, 1, LUA_TTABLE);
  lua_settop(lua, 2);
  luaL_argexpected(lua, lua_isnil(lua, 2) || lua_istable(lua, 2), 2, "nil or table");
  if (!has_our_metatable(lua, 1) && push_metamethod(lua, 1, "__metatable")) {
    throw invalid("cannot change a protected metatable");
  }
  push(lua, "__gc");
  if (lua_istable(lua, 2) && lua_rawget(lua, 2) != LUA_TNIL) {
    throw invalid("a table cannot have a __gc, which would run after the chunk has ended");
  }
  lua_settop(lua, 2);
  lua_setmetatable(lua, 1);
  return 1;
}

int print(lua_State* lua) {
  constexpr int most_prints = 20;
  constexpr std::size_t longest = 200;
  Evaluation& now = state_of(lua).now;
  if (now.prints == most_prints) {
    return 0;
  }
  ++now.prints;
  std::string line;
  for (int index = 1; index <= lua_gettop(lua) && line.size() < longest; ++index) {
    line += index == 1 ? "" : " ";
    line += type_of(lua, index) == Type::text ? std::string(view(lua, index)) : json_at(lua, index, "the value");
  }
  now.run->trace(line.substr(0, longest));
  return 0;
}

}  // namespace

void add_base(lua_State* lua) {
  add_stock(lua, luaopen_base, {{"error"}, {"pcall"}, {"rawequal"}, {"rawget"}, {"rawlen"}, {"rawset"}, {"xpcall"}});
  add_functions(lua, {{"assert", guarded<assert_that>},
                      {"getmetatable", guarded<get_metatable>},
                      {"ipairs", guarded<ipairs>},
                      {"next", guarded<next>},
                      {"pairs", guarded<pairs>},
                      {"print", guarded<print>},
                      {"select", guarded<select_arguments>},
                      {"setmetatable", guarded<set_metatable>},
                      {"tonumber", guarded<convert_to_number>},
                      {"tostring", guarded<to_string>},
                      {"type", guarded<type>}});
  push(lua, LUA_VERSION);
  lua_setfield(lua, -2, "_VERSION");
  push(lua, Slot::null);
  lua_setfield(lua, -2, "null");
  push(lua, Slot::header);
  lua_setfield(lua, -2, "header");
}

}  // namespace sluice::lua
