// Reads of fields, and what follows when one is missing.
#pragma once

#include "runtime/state.hpp"

namespace sluice::lua {

/// Adds the translator's `get`, `need`, `present`, `test`, `assignable` and `receiver` to the table on top of the
/// stack.
void open_fields(lua_State* lua);

}  // namespace sluice::lua
