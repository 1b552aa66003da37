// Between JSON and a chunk's values.
#pragma once

#include "runtime/state.hpp"

namespace sluice::lua {

/// Invalid if a record has a key twice, since one of the values would be lost. `name` begins the paths in messages.
void push_json(lua_State* lua, std::string_view json, std::string_view name);

/// Invalid, with the path, for what JSON cannot hold.
std::string json_at(lua_State* lua, int index, std::string_view name);

}  // namespace sluice::lua
