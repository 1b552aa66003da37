// The globals `body` and `header`.
#pragma once

#include "runtime/state.hpp"

namespace sluice::lua {

/// Decodes the body by its format. One that has none is a text of its bytes.
void push_body(lua_State* lua);

/// A record with a copy of each header.
void push_all_headers(lua_State* lua);

/// Makes `header`.
void open_headers(lua_State* lua);

}  // namespace sluice::lua
