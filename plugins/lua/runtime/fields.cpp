#include "runtime/fields.hpp"

#include "runtime/origins.hpp"
#include "runtime/values.hpp"

namespace sluice::lua {
namespace {

/// Lua would look a field of a text up among the string functions, and give nil for most.
Error has_no_fields(lua_State* lua) {
  const bool is_body = push(lua, Slot::body) == LUA_TSTRING && lua_rawequal(lua, 1, -1) != 0;
  lua_pop(lua, 1);
  if (is_body) {
    return invalid(R"(body is a text, which has no fields; give Read a Format, as in <Read Format="json"/>)");
  }
  return wrong_value(lua, 1, "a record or a list");
}

int get(lua_State* lua) {
  const Type type = type_of(lua, 1);
  if (type != Type::table && type != Type::header && type != Type::date) {
    throw has_no_fields(lua);
  }
  lua_settop(lua, 2);
  note_read(lua, 1, 2);
  lua_pushvalue(lua, 2);
  if (lua_gettable(lua, 1) == LUA_TNIL) {
    state_of(lua).now.has_missed_field = true;
  }
  return 1;
}

int need(lua_State* lua) {
  get(lua);
  if (lua_isnil(lua, -1)) {
    throw missing_field(lua, 1, 2);
  }
  return 1;
}

int present(lua_State* lua) {
  if (lua_isnil(lua, 1)) {
    throw missing_value(lua);
  }
  return 1;
}

int numeric(lua_State* lua) {
  if (lua_isnil(lua, 1)) {
    throw invalid("tonumber was given no number; use decimal.parse, or give a default, as in tonumber(x) or 0");
  }
  return 1;
}

int test(lua_State* lua) {
  lua_settop(lua, 1);
  if (type_of(lua, 1) == Type::null) {
    lua_pushnil(lua);
  }
  return 1;
}

int assignable(lua_State* lua) {
  if (const Type type = type_of(lua, 1); type != Type::table && type != Type::header) {
    throw has_no_fields(lua);
  }
  lua_settop(lua, 1);
  return 1;
}

/// The left of a colon. A number is taken as its text, so that body.zip:sub(1, 2) works for 10115 as for "10115".
int receiver(lua_State* lua) {
  if (const Type type = type_of(lua, 1); type != Type::table && type != Type::date) {
    text_at(lua, 1);
  }
  lua_settop(lua, 1);
  return 1;
}

}  // namespace

void open_fields(lua_State* lua) {
  add_functions(lua, {{"get", guarded<get>},
                      {"need", guarded<need>},
                      {"present", guarded<present>},
                      {"numeric", guarded<numeric>},
                      {"test", test},
                      {"assignable", guarded<assignable>},
                      {"receiver", guarded<receiver>}});
}

}  // namespace sluice::lua
