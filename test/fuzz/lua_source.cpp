// What Lua compiles is translated to what Lua compiles, with as many lines, or is refused for a reason of our own.
#include <algorithm>
#include <lua.hpp>
#include <memory>

#include "language/translator.hpp"
#include "target.hpp"

namespace {

bool compiles(const std::string& code) {
  const std::unique_ptr<lua_State, void (*)(lua_State*)> lua(luaL_newstate(), lua_close);
  return luaL_loadbufferx(lua.get(), code.data(), code.size(), "=chunk", "t") == LUA_OK;
}

}  // namespace

FUZZ_TARGET(input) {
  std::string source(input);
  std::ranges::replace(source, '\r', '\n');
  std::string code;
  const bool is_translated =
      fuzz::accepts([&] { code = sluice::lua::translate(source, sluice::lua::Form::chunk).code; });
  // A longer source can pass Lua's limits on nesting and on registers once it is translated.
  if (source.size() < 100 && compiles(source)) {
    REQUIRE(!is_translated || compiles(code));
    REQUIRE(!is_translated || std::ranges::count(code, '\n') == std::ranges::count(source, '\n'));
    // Our own reasons are a reserved name, and a key that a constructor has twice.
    REQUIRE(is_translated || source.find("sluice__") != std::string::npos || source.find('{') != std::string::npos);
  }
}
