#include "runtime/tables.hpp"

#include <algorithm>

#include "runtime/decimal.hpp"
#include "runtime/origins.hpp"
#include "runtime/values.hpp"

namespace sluice::lua {
namespace {

/// Its address is the hidden key.
constexpr char ranks_key = 0;
/// The names of a constructor and of the input count from 1, and those that are added later from here.
constexpr lua_Integer first_added_rank = lua_Integer{1} << 40U;
/// A table with a few far keys, or with a __len, can claim any length. Lua's own loops over that could not be ended.
constexpr lua_Integer longest_list = lua_Integer{1} << 26U;

bool has_metatable(lua_State* lua, int table, Slot slot) {
  if (lua_getmetatable(lua, table) == 0) {
    return false;
  }
  push(lua, slot);
  const bool same = lua_rawequal(lua, -1, -2) != 0;
  lua_pop(lua, 2);
  return same;
}

void set_metatable(lua_State* lua, Slot slot) {
  push(lua, slot);
  lua_setmetatable(lua, -2);
}

int add_field(lua_State* lua) {
  set_field(lua, 1);
  return 0;
}

int finish_constructor(lua_State* lua) {
  set_metatable(lua, Slot::table_meta);
  return 1;
}

int key(lua_State* lua) {
  lua_settop(lua, 1);
  make_key(lua, 1);
  return 1;
}

int length(lua_State* lua) {
  if (type_of(lua, 1) == Type::text) {
    return push_integer(lua, std::ssize(view(lua, 1)));
  }
  return push_integer(lua, length_of_list(lua, 1));
}

}  // namespace

Keys keys_of(lua_State* lua, int table) {
  table = lua_absindex(lua, table);
  luaL_checkstack(lua, 5, nullptr);
  Keys keys;
  std::vector<std::pair<lua_Integer, std::string_view>> ranked;
  const bool has_ranks = lua_rawgetp(lua, table, &ranks_key) == LUA_TTABLE;
  for (lua_pushnil(lua); lua_next(lua, table) != 0; lua_pop(lua, 1)) {
    if (lua_isinteger(lua, -2) != 0) {
      keys.integers.push_back(lua_tointeger(lua, -2));
    } else if (lua_type(lua, -2) == LUA_TSTRING) {
      lua_pushvalue(lua, -2);
      const bool has_rank = has_ranks && lua_rawget(lua, -4) == LUA_TNUMBER;
      ranked.emplace_back(has_rank ? lua_tointeger(lua, -1) : LUA_MAXINTEGER, view(lua, -3));
      lua_pop(lua, 1);
    } else if (!lua_islightuserdata(lua, -2)) {
      ++keys.others;
    }
  }
  lua_pop(lua, 1);
  std::ranges::sort(keys.integers);
  std::ranges::sort(ranked);
  keys.names.reserve(ranked.size());
  for (const auto& [rank, name] : ranked) {
    keys.names.push_back(name);
  }
  return keys;
}

void push_keys(lua_State* lua, int table) {
  table = lua_absindex(lua, table);
  const Keys keys = keys_of(lua, table);
  push_list(lua);
  const int list = lua_gettop(lua);
  lua_Integer count = 0;
  for (const lua_Integer integer : keys.integers) {
    lua_pushinteger(lua, integer);
    lua_rawseti(lua, list, ++count);
  }
  for (const std::string_view name : keys.names) {
    push(lua, name);
    lua_rawseti(lua, list, ++count);
  }
  if (keys.others == 0) {
    return;
  }
  for (lua_pushnil(lua); lua_next(lua, table) != 0; lua_pop(lua, 1)) {
    if (lua_isinteger(lua, -2) == 0 && lua_type(lua, -2) != LUA_TSTRING && !lua_islightuserdata(lua, -2)) {
      lua_pushvalue(lua, -2);
      lua_rawseti(lua, list, ++count);
    }
  }
}

void push_list(lua_State* lua) {
  lua_newtable(lua);
  set_metatable(lua, Slot::list_meta);
}

void push_record(lua_State* lua) {
  lua_createtable(lua, 0, 4);
  set_metatable(lua, Slot::record_meta);
}

void push_ranks(lua_State* lua, int table) {
  table = lua_absindex(lua, table);
  if (lua_rawgetp(lua, table, &ranks_key) == LUA_TNIL) {
    lua_pop(lua, 1);
    lua_createtable(lua, 0, 4);
    lua_pushvalue(lua, -1);
    lua_rawsetp(lua, table, &ranks_key);
  }
}

void set_field(lua_State* lua, int table) {
  table = lua_absindex(lua, table);
  if (lua_type(lua, -2) == LUA_TSTRING && !lua_isnil(lua, -1)) {
    lua_pushvalue(lua, -2);
    if (lua_rawget(lua, table) == LUA_TNIL) {
      push_ranks(lua, table);
      lua_pushvalue(lua, -4);
      lua_pushinteger(lua, first_added_rank + state_of(lua).now.keys_added++);
      lua_rawset(lua, -3);
      lua_pop(lua, 1);
    }
    lua_pop(lua, 1);
  }
  lua_rawset(lua, table);
}

bool is_record(lua_State* lua, int table) {
  const bool has_ranks = lua_rawgetp(lua, table, &ranks_key) != LUA_TNIL;
  lua_pop(lua, 1);
  return has_ranks || has_metatable(lua, table, Slot::record_meta);
}

bool was_made_as_list(lua_State* lua, int table) { return has_metatable(lua, table, Slot::list_meta); }

bool has_our_metatable(lua_State* lua, int table) {
  return has_metatable(lua, table, Slot::table_meta) || has_metatable(lua, table, Slot::record_meta) ||
         has_metatable(lua, table, Slot::list_meta);
}

lua_Integer length_of_list(lua_State* lua, int index) {
  if (!lua_istable(lua, index) || has_metatable(lua, index, Slot::record_meta)) {
    throw wrong_value(lua, index, "a list");
  }
  const lua_Integer length = luaL_len(lua, index);
  if (length > longest_list) {
    throw invalid("a list may have " + std::to_string(longest_list) + " items at most");
  }
  return length;
}

void make_key(lua_State* lua, int index) {
  const Type type = type_of(lua, index);
  if (type == Type::decimal || type == Type::real) {
    const std::string digits = number_at(lua, index);
    if (const auto whole = decimal::to_integer(digits)) {
      lua_pushinteger(lua, *whole);
    } else {
      push(lua, decimal::shortest(digits));
    }
    lua_replace(lua, index);
  } else if (type == Type::date) {
    text_at(lua, index);
  }
}

void open_tables(lua_State* lua) {
  for (const Slot slot : {Slot::table_meta, Slot::record_meta, Slot::list_meta}) {
    push_metatable(lua, "table", {{"__newindex", guarded<add_field>}});
    store(lua, slot);
  }
  add_functions(lua, {{"table", finish_constructor}, {"key", guarded<key>}, {"len", guarded<length>}});
  lua_pushlightuserdata(lua, const_cast<char*>(&ranks_key));
  lua_setfield(lua, -2, "order");
}

}  // namespace sluice::lua
