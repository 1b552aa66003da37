#include "runtime/origins.hpp"

#include <algorithm>
#include <sluice/payload/json.hpp>
#include <sluice/text.hpp>
#include <unordered_set>

#include "runtime/tables.hpp"
#include "runtime/values.hpp"

namespace sluice::lua {
namespace {

constexpr std::size_t notes = 16;

lua_Integer place_of_note(std::size_t number) {
  return static_cast<lua_Integer>(Slot::reads) + static_cast<lua_Integer>(number % notes * 2);
}

bool is_in_slot(lua_State* lua, int index, Slot slot) {
  push(lua, slot);
  const bool same = !lua_isnil(lua, -1) && lua_rawequal(lua, index, -1) != 0;
  lua_pop(lua, 1);
  return same;
}

/// The path from the table on top of the stack to the wanted one.
std::optional<std::string> search(lua_State* lua, const void* wanted, std::unordered_set<const void*>& seen,
                                  std::size_t depth) {
  if (lua_topointer(lua, -1) == wanted) {
    return "";
  }
  if (depth == payload::deepest_json || !seen.insert(lua_topointer(lua, -1)).second || lua_checkstack(lua, 4) == 0) {
    return std::nullopt;
  }
  for (lua_pushnil(lua); lua_next(lua, -2) != 0; lua_pop(lua, 1)) {
    if (lua_istable(lua, -1) && !lua_islightuserdata(lua, -2)) {
      if (const auto rest = search(lua, wanted, seen, depth + 1)) {
        std::string path = path_step(lua, -2) + *rest;
        lua_pop(lua, 2);
        return path;
      }
    }
  }
  return std::nullopt;
}

/// None unless it is `header`, the body or a table in that.
std::optional<std::string> path_of_object(lua_State* lua, int object) {
  if (type_of(lua, object) == Type::header) {
    return "header";
  }
  if (is_in_slot(lua, object, Slot::body)) {
    return "body";
  }
  std::unordered_set<const void*> seen;
  const bool can_search = push(lua, Slot::body) == LUA_TTABLE && lua_istable(lua, object);
  const auto path = can_search ? search(lua, lua_topointer(lua, object), seen, 0) : std::nullopt;
  lua_pop(lua, 1);
  return path ? std::optional("body" + *path) : std::nullopt;
}

/// The path of the last field that was read and has this value.
std::optional<std::string> origin_of(lua_State* lua, int index) {
  luaL_checkstack(lua, 8, nullptr);
  const bool is_nil = lua_isnoneornil(lua, index);
  const int top = lua_gettop(lua);
  const std::size_t reads = state_of(lua).now.reads;
  std::optional<std::string> path;
  for (std::size_t age = 1; !path && age <= std::min(reads, notes); ++age) {
    lua_rawgeti(lua, LUA_REGISTRYINDEX, place_of_note(reads - age));
    lua_rawgeti(lua, LUA_REGISTRYINDEX, place_of_note(reads - age) + 1);
    lua_pushvalue(lua, -1);
    const int found = lua_istable(lua, top + 1) ? lua_rawget(lua, top + 1) : lua_gettable(lua, top + 1);
    if (is_nil ? found == LUA_TNIL : lua_rawequal(lua, index, -1) != 0) {
      path = path_of(lua, top + 1, top + 2);
    }
    lua_settop(lua, top);
  }
  return path || is_nil ? path : path_of_object(lua, index);
}

/// Such as ` (there are id, lines)`.
std::string fields_beside(lua_State* lua, int object) {
  constexpr std::size_t most = 8;
  const Keys keys = keys_of(lua, object);
  if (keys.names.empty()) {
    return keys.integers.empty() ? "" : " (in a list of " + std::to_string(keys.integers.size()) + ')';
  }
  std::string names;
  for (std::size_t place = 0; place < std::min(keys.names.size(), most); ++place) {
    names += (place == 0 ? "" : ", ") + excerpt(keys.names[place]);
  }
  return " (the record has " + names + (keys.names.size() > most ? " and more)" : ")");
}

}  // namespace

void note_read(lua_State* lua, int object, int key) {
  const lua_Integer place = place_of_note(state_of(lua).now.reads++);
  lua_pushvalue(lua, object);
  lua_rawseti(lua, LUA_REGISTRYINDEX, place);
  lua_pushvalue(lua, key);
  lua_rawseti(lua, LUA_REGISTRYINDEX, place + 1);
}

void forget_reads(lua_State* lua) {
  for (std::size_t number = 0; number < std::min(state_of(lua).now.reads, notes); ++number) {
    for (const lua_Integer place : {place_of_note(number), place_of_note(number) + 1}) {
      push_boolean(lua, false);
      lua_rawseti(lua, LUA_REGISTRYINDEX, place);
    }
  }
}

std::string path_step(lua_State* lua, int key) {
  if (lua_isinteger(lua, key) != 0) {
    return '[' + std::to_string(lua_tointeger(lua, key)) + ']';
  }
  if (lua_type(lua, key) != LUA_TSTRING) {
    return '[' + describe(lua, key) + ']';
  }
  const std::string_view name = view(lua, key);
  const bool is_plain = !name.empty() && name.size() < 64 && (name[0] < '0' || name[0] > '9') &&
                        lower(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string::npos;
  return is_plain ? '.' + std::string(name) : '[' + excerpt(name) + ']';
}

std::string path_of(lua_State* lua, int object, int key) {
  const std::string step = path_step(lua, key);
  if (const auto path = path_of_object(lua, object)) {
    return *path + step;
  }
  return "the field " + step.substr(step.starts_with('.') ? 1 : 0);
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t most = 40;
  std::string_view start = text.substr(0, most);
  while (!payload::is_utf8(start)) {
    start.remove_suffix(1);
  }
  std::string quoted;
  payload::append_json_string(quoted, start);
  return start.size() < text.size() ? quoted + "..." : quoted;
}

std::string describe(lua_State* lua, int index) {
  switch (type_of(lua, index)) {
    case Type::nil:
      return "nil";
    case Type::null:
      return "null";
    case Type::boolean:
      return lua_toboolean(lua, index) != 0 ? "true" : "false";
    case Type::integer:
    case Type::real:
    case Type::decimal: {
      const auto digits = find_number(lua, index);
      return digits ? "the number " + digits->substr(0, 40) : "infinite or NaN";
    }
    case Type::text:
      return "the text " + excerpt(view(lua, index));
    case Type::table:
      return is_record(lua, index) ? "a record" : "a list";
    case Type::date:
      return "a date";
    case Type::header:
      return "a record";
    case Type::other:
      break;
  }
  return std::string("a ") + luaL_typename(lua, index);
}

Error wrong_value(lua_State* lua, int index, std::string_view wanted) {
  index = lua_absindex(lua, index);
  const bool is_nil = lua_isnoneornil(lua, index);
  const std::string what = describe(lua, index);
  const auto path = origin_of(lua, index);
  if (path && !is_nil) {
    const bool has_comma = wanted == "a number" && type_of(lua, index) == Type::text &&
                           view(lua, index).find(',') != std::string_view::npos;
    return invalid(*path + " is " + what + ", not " + std::string(wanted) +
                   (has_comma ? "; decimal.parse reads a number with a comma" : ""));
  }
  return invalid(std::string(wanted) + " is needed, not " + what + (path ? "; " + *path + " is missing" : ""));
}

Error missing_field(lua_State* lua, int object, int key) {
  return invalid(path_of(lua, object, key) + " is missing" +
                 (lua_istable(lua, object) ? fields_beside(lua, object) : ""));
}

Error missing_value(lua_State* lua) {
  lua_pushnil(lua);
  return invalid(origin_of(lua, lua_gettop(lua)).value_or("a field") + " is missing");
}

}  // namespace sluice::lua
