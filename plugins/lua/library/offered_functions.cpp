#include "library/offered_functions.hpp"

#include <sluice/services/functions.h>

#include "runtime/json_values.hpp"

namespace sluice::lua {
namespace {

std::shared_ptr<const sluice_functions> acquire(Host& host, std::string_view library) {
  return host.service<sluice_functions>(SLUICE_FUNCTIONS_PREFIX + std::string(library) + SLUICE_FUNCTIONS_SUFFIX);
}

/// Its upvalues are the names of the library and of the function. The plugin is held only during the call, so that it
/// can be updated at any other time.
int call_offered(lua_State* lua) {
  const std::string_view library = view(lua, lua_upvalueindex(1));
  const std::string_view name = view(lua, lua_upvalueindex(2));
  const std::string title = std::string(library) + '.' + std::string(name);
  std::string arguments = "[";
  for (int index = 1; index <= lua_gettop(lua); ++index) {
    arguments += (index == 1 ? "" : ",") + json_at(lua, index, "an argument of " + title);
    state_of(lua).budget.check_room_for(arguments.size());
  }
  std::string result;
  try {
    const auto table = acquire(state_of(lua).host, library);
    abi::call(table->call, table->self, abi::str(name), abi::str(arguments + ']'), abi::into(result));
  } catch (const Error& error) {
    throw Error(error.kind(), title + ": " + error.what());
  }
  push_json(lua, result, "the result of " + title);
  return 1;
}

}  // namespace

std::optional<std::vector<std::string>> offered_names(Host& host, std::string_view library) {
  try {
    return split(abi::view(acquire(host, library)->names), "|");
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::unavailable) {
      throw;
    }
    return std::nullopt;
  }
}

void push_offered_functions(lua_State* lua, std::string_view library) {
  const auto names = split(abi::view(acquire(state_of(lua).host, library)->names), "|");
  lua_newtable(lua);
  for (const std::string& name : names) {
    push(lua, library);
    push(lua, name);
    lua_pushcclosure(lua, guarded<call_offered>, 2);
    lua_setfield(lua, -2, name.c_str());
  }
}

}  // namespace sluice::lua
