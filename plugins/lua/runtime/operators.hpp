// Lua's operators, exact. An integer that would overflow becomes a decimal, and a text that spells a number counts as
// that number, since CSV and XML have only texts.
#pragma once

#include "runtime/state.hpp"

namespace sluice::lua {

bool are_equal(lua_State* lua, int left, int right);
bool is_less(lua_State* lua, int left, int right);

/// Takes the two values on top of the stack, and leaves their sum.
void add_top_two(lua_State* lua);

/// Adds the translator's helpers for operators and literals to the table on top of the stack.
void open_operators(lua_State* lua);

}  // namespace sluice::lua
