// What the C++ functions that a chunk calls have in common.
//
// Lua is linked in its C++ build, so its errors are exceptions and destructors run. They are no std::exception, and
// nothing here may catch them with `...`.
#pragma once

#include <cstdint>
#include <lua.hpp>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <span>
#include <string>
#include <string_view>

#include "runtime/budget.hpp"

namespace sluice::lua {

class Chunk;
class Pattern;

/// The places of the registry that hold our own values. A chunk can reach none of them.
enum class Slot : int {
  chunks = LUA_RIDX_LAST + 8,  ///< The functions of compiled chunks, by their number.
  helpers,
  library,
  overlays,  ///< For each table of the library, the metatable of a run's own stand-in for it.
  globals_meta,
  table_meta,
  record_meta,
  list_meta,
  decimal_meta,
  date_meta,
  null,
  header,
  body,
  next_table,  ///< The table that `next` was last given, and its keys.
  next_keys,
  reads,  ///< The first of two places for each field that was read lately: its table, and its key.
};

/// What belongs to one run of one chunk.
struct Evaluation {
  const Chunk* chunk = nullptr;
  Run* run = nullptr;
  bool may_set_headers = false;
  bool has_set_content_type = false;
  bool has_missed_field = false;
  std::size_t reads = 0;
  std::int64_t keys_added = 0;
  std::int64_t next_place = 0;
  int prints = 0;
  int failed_line = 0;
  std::unique_ptr<std::mt19937_64> random{};
};

/// Our side of one Lua state. One thread uses it at a time.
struct State {
  Host& host;
  Budget budget{};
  Evaluation now{};
  std::map<std::string, std::shared_ptr<const Pattern>, std::less<>> patterns{};
};

inline State& state_of(lua_State* lua) { return **static_cast<State**>(lua_getextraspace(lua)); }

inline int push(lua_State* lua, Slot slot) { return lua_rawgeti(lua, LUA_REGISTRYINDEX, static_cast<int>(slot)); }

/// Pops the value.
inline void store(lua_State* lua, Slot slot) { lua_rawseti(lua, LUA_REGISTRYINDEX, static_cast<int>(slot)); }

/// Returns 1, the number of results.
inline int push(lua_State* lua, std::string_view text) {
  lua_pushlstring(lua, text.data(), text.size());
  return 1;
}

inline int push_boolean(lua_State* lua, bool value) {
  lua_pushboolean(lua, value ? 1 : 0);
  return 1;
}

inline int push_integer(lua_State* lua, lua_Integer value) {
  lua_pushinteger(lua, value);
  return 1;
}

/// The value must be a string.
inline std::string_view view(lua_State* lua, int index) {
  std::size_t size = 0;
  const char* bytes = lua_tolstring(lua, index, &size);
  return {bytes, size};
}

/// Checks the limits, calls the function, and turns its exception into a Lua error. A chunk may catch what is invalid.
/// An outage must reach the host, so that the input waits.
int call_guarded(lua_State* lua, lua_CFunction function);

template <lua_CFunction function>
int guarded(lua_State* lua) {
  return call_guarded(lua, function);
}

/// Adds them to the table on top of the stack.
void add_functions(lua_State* lua, std::initializer_list<luaL_Reg> functions);

/// Makes a metatable that a chunk can neither get nor replace, and leaves it on the stack.
void push_metatable(lua_State* lua, const char* name, std::initializer_list<luaL_Reg> functions);

}  // namespace sluice::lua
