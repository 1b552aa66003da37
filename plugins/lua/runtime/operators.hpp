// Lua's operators, exact. An integer that would overflow becomes a decimal, and a text that spells a number counts as
// that number, since CSV and XML have only texts.
#pragma once

#include "runtime/state.hpp"

namespace sluice::lua {

bool are_equal(lua_State* lua, int left, int right);
bool is_less(lua_State* lua, int left, int right);

using Order = bool (*)(lua_State* lua, int left, int right);

/// How to sort this list. `is_less` gives no order for texts of which only some are numbers: it has "9" < "10" and
/// "10" < "1a", but "1a" < "9". Those are sorted by their bytes.
Order order_for(lua_State* lua, int list);

/// Takes the two values on top of the stack, and leaves their sum.
void add_top_two(lua_State* lua);

/// Adds the translator's helpers for operators and literals to the table on top of the stack.
void open_operators(lua_State* lua);

}  // namespace sluice::lua
