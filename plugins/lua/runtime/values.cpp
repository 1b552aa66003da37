#include "runtime/values.hpp"

#include <cmath>
#include <sluice/text.hpp>

#include "runtime/decimal.hpp"
#include "runtime/origins.hpp"

namespace sluice::lua {

Type type_of(lua_State* lua, int index) {
  switch (lua_type(lua, index)) {
    case LUA_TNONE:
    case LUA_TNIL:
      return Type::nil;
    case LUA_TBOOLEAN:
      return Type::boolean;
    case LUA_TNUMBER:
      return lua_isinteger(lua, index) != 0 ? Type::integer : Type::real;
    case LUA_TSTRING:
      return Type::text;
    case LUA_TTABLE:
      return Type::table;
    case LUA_TUSERDATA:
      return *static_cast<const Type*>(lua_touserdata(lua, index));
    default:
      return Type::other;
  }
}

char* push_userdata(lua_State* lua, Type type, std::size_t size) {
  auto* const bytes = static_cast<char*>(lua_newuserdatauv(lua, size + 1, 0));
  bytes[0] = static_cast<char>(type);
  return bytes + 1;
}

std::string_view bytes_of_userdata(lua_State* lua, int index) {
  return {static_cast<const char*>(lua_touserdata(lua, index)) + 1, lua_rawlen(lua, index) - 1};
}

int push_number(lua_State* lua, std::string_view digits) {
  if (const auto whole = to_number(digits); whole && digits != "-0") {
    return push_integer(lua, *whole);
  }
  digits.copy(push_userdata(lua, Type::decimal, digits.size()), digits.size());
  push(lua, Slot::decimal_meta);
  lua_setmetatable(lua, -2);
  return 1;
}

std::optional<std::string> find_number(lua_State* lua, int index) {
  switch (type_of(lua, index)) {
    case Type::integer:
      return std::to_string(lua_tointeger(lua, index));
    case Type::decimal:
      return std::string(bytes_of_userdata(lua, index));
    case Type::text:
      return decimal::from_text(view(lua, index));
    case Type::real:
      if (const double number = lua_tonumber(lua, index); std::isfinite(number)) {
        return decimal::from_double(number);
      }
      return std::nullopt;
    default:
      return std::nullopt;
  }
}

std::string number_at(lua_State* lua, int index) {
  if (auto digits = find_number(lua, index)) {
    return std::move(*digits);
  }
  throw wrong_value(lua, index, type_of(lua, index) == Type::real ? "a finite number" : "a number");
}

lua_Integer integer_at(lua_State* lua, int index) {
  if (lua_isinteger(lua, index) != 0) {
    return lua_tointeger(lua, index);
  }
  if (const auto whole = decimal::to_integer(number_at(lua, index))) {
    return *whole;
  }
  throw wrong_value(lua, index, "a whole number of 64 bits");
}

lua_Integer integer_at(lua_State* lua, int index, lua_Integer otherwise) {
  return lua_isnoneornil(lua, index) ? otherwise : integer_at(lua, index);
}

double double_at(lua_State* lua, int index) {
  return lua_type(lua, index) == LUA_TNUMBER ? lua_tonumber(lua, index) : decimal::to_double(number_at(lua, index));
}

std::string_view text_at(lua_State* lua, int index) {
  index = lua_absindex(lua, index);
  const Type type = type_of(lua, index);
  if (type == Type::text) {
    return view(lua, index);
  }
  if (is_number(type)) {
    push(lua, number_at(lua, index));
  } else if (type == Type::date) {
    luaL_tolstring(lua, index, nullptr);
  } else {
    throw wrong_value(lua, index, "a text");
  }
  lua_replace(lua, index);
  return view(lua, index);
}

std::string_view text_at(lua_State* lua, int index, std::string_view otherwise) {
  return lua_isnoneornil(lua, index) ? otherwise : text_at(lua, index);
}

bool holds(lua_State* lua, int index) { return lua_toboolean(lua, index) != 0 && type_of(lua, index) != Type::null; }

void make_plain(lua_State* lua, int index) {
  if (type_of(lua, index) != Type::decimal) {
    return;
  }
  if (const auto whole = decimal::to_integer(bytes_of_userdata(lua, index))) {
    lua_pushinteger(lua, *whole);
  } else {
    lua_pushnumber(lua, double_at(lua, index));
  }
  lua_replace(lua, index);
}

bool push_metamethod(lua_State* lua, int index, const char* name) {
  return lua_istable(lua, index) && luaL_getmetafield(lua, index, name) != LUA_TNIL;
}

void open_values(lua_State* lua) {
  push_metatable(lua, "decimal", {});
  store(lua, Slot::decimal_meta);
  push_userdata(lua, Type::null, 0);
  push_metatable(lua, "null", {});
  lua_setmetatable(lua, -2);
  store(lua, Slot::null);
}

}  // namespace sluice::lua
