// The globals that every chunk has. Only what is listed by name is taken from Lua's own libraries.
#pragma once

#include "runtime/state.hpp"

namespace sluice::lua {

void push_library(lua_State* lua);

/// One of Lua's own functions, which knows neither decimals nor the limits.
struct Stock {
  const char* name;
  /// A letter for each argument, and the last for all further ones: t for a text, i for an integer, f for a float, l
  /// for a list, and a dot for any value.
  const char* arguments = ".";
};

/// Adds functions from the library that `open` makes to the table on top of the stack.
void add_stock(lua_State* lua, lua_CFunction open, std::initializer_list<Stock> functions);

// Each of these adds to the table on top of the stack.
void add_base(lua_State* lua);
void add_math(lua_State* lua);
void add_decimal(lua_State* lua);
void add_string(lua_State* lua);
void add_string_format(lua_State* lua);
void add_string_patterns(lua_State* lua);
void add_utf8(lua_State* lua);
void add_regex(lua_State* lua);
void add_table(lua_State* lua);
void add_list(lua_State* lua);
void add_record(lua_State* lua);
void add_date(lua_State* lua);
void add_json(lua_State* lua);
void add_base64(lua_State* lua);
void add_hex(lua_State* lua);
void add_url(lua_State* lua);
void add_hash(lua_State* lua);
void add_uuid(lua_State* lua);

}  // namespace sluice::lua
