// The functions that other plugins offer, through sluice/services/functions.h.
#pragma once

#include <vector>

#include "runtime/state.hpp"

namespace sluice::lua {

/// None if no active plugin offers a library of that name.
std::optional<std::vector<std::string>> offered_names(Host& host, std::string_view library);

/// Pushes a table of them. Unavailable if their plugin has stopped.
void push_offered_functions(lua_State* lua, std::string_view library);

}  // namespace sluice::lua
