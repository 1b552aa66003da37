#include "runtime/state.hpp"

namespace sluice::lua {

int call_guarded(lua_State* lua, lua_CFunction function) {
  Budget& budget = state_of(lua).budget;
  try {
    budget.check();
    return function(lua);
  } catch (const std::exception&) {
    const Error error = current_error();
    if (error.kind() != ErrorKind::invalid) {
      budget.stop(error);
    }
    lua_settop(lua, 0);
    push(lua, error.what());
  }
  return lua_error(lua);
}

void add_functions(lua_State* lua, std::initializer_list<luaL_Reg> functions) {
  for (const luaL_Reg& function : functions) {
    lua_pushcfunction(lua, function.func);
    lua_setfield(lua, -2, function.name);
  }
}

void push_metatable(lua_State* lua, const char* name, std::initializer_list<luaL_Reg> functions) {
  lua_newtable(lua);
  add_functions(lua, functions);
  push(lua, name);
  lua_setfield(lua, -2, "__name");
  push_boolean(lua, false);
  lua_setfield(lua, -2, "__metatable");
}

}  // namespace sluice::lua
