#include "library/library.hpp"

#include <algorithm>

#include "runtime/tables.hpp"
#include "runtime/values.hpp"

namespace sluice::lua {
namespace {

void convert_argument(lua_State* lua, int index, char wanted) {
  if (wanted == 't') {
    text_at(lua, index);
  } else if (wanted == 'l') {
    length_of_list(lua, index);
  } else if (wanted == 'f' && !lua_isnil(lua, index)) {
    lua_pushnumber(lua, double_at(lua, index));
    lua_replace(lua, index);
  } else if (wanted == 'i' && !lua_isnil(lua, index)) {
    lua_pushinteger(lua, integer_at(lua, index));
    lua_replace(lua, index);
  }
}

/// Its upvalues are Lua's function and Stock::arguments.
int call_stock(lua_State* lua) {
  const std::string_view wanted = view(lua, lua_upvalueindex(2));
  for (int index = 1; index <= lua_gettop(lua); ++index) {
    convert_argument(lua, index, wanted[std::min(static_cast<std::size_t>(index), wanted.size()) - 1]);
  }
  return lua_tocfunction(lua, lua_upvalueindex(1))(lua);
}

void add_coroutine(lua_State* lua) {
  add_stock(lua, luaopen_coroutine,
            {{"close"}, {"create"}, {"isyieldable"}, {"resume"}, {"running"}, {"status"}, {"wrap"}, {"yield"}});
}

void add_part(lua_State* lua, const char* name, void (*add)(lua_State*)) {
  lua_newtable(lua);
  add(lua);
  lua_setfield(lua, -2, name);
}

/// So that text:upper() finds our functions, and getmetatable("") nothing.
void set_methods_of_texts(lua_State* lua) {
  push(lua, "");
  push_metatable(lua, "string", {});
  lua_getfield(lua, -3, "string");
  lua_setfield(lua, -2, "__index");
  lua_setmetatable(lua, -2);
  lua_pop(lua, 1);
}

}  // namespace

void add_stock(lua_State* lua, lua_CFunction open, std::initializer_list<Stock> functions) {
  lua_pushcfunction(lua, open);
  lua_call(lua, 0, 1);
  for (const Stock& function : functions) {
    lua_getfield(lua, -1, function.name);
    push(lua, function.arguments);
    lua_pushcclosure(lua, guarded<call_stock>, 2);
    lua_setfield(lua, -3, function.name);
  }
  lua_pop(lua, 1);
}

void push_library(lua_State* lua) {
  lua_newtable(lua);
  add_base(lua);
  add_part(lua, "base64", add_base64);
  add_part(lua, "coroutine", add_coroutine);
  add_part(lua, "date", add_date);
  add_part(lua, "decimal", add_decimal);
  add_part(lua, "hash", add_hash);
  add_part(lua, "hex", add_hex);
  add_part(lua, "json", add_json);
  add_part(lua, "list", add_list);
  add_part(lua, "math", add_math);
  add_part(lua, "record", add_record);
  add_part(lua, "regex", add_regex);
  add_part(lua, "string", add_string);
  add_part(lua, "table", add_table);
  add_part(lua, "url", add_url);
  add_part(lua, "utf8", add_utf8);
  add_part(lua, "uuid", add_uuid);
  set_methods_of_texts(lua);
}

}  // namespace sluice::lua
