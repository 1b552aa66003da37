// A pattern that is spelled for PCRE2 finds what Lua's own string.find finds. The first line is the pattern.
#define PCRE2_CODE_UNIT_WIDTH 8
#include "library/lua_pattern.hpp"

#include <pcre2.h>

#include <lua.hpp>
#include <memory>

#include "target.hpp"

FUZZ_TARGET(input) {
  // Both are short, since Lua's matcher has no limit. The first capture keeps a ^ from anchoring.
  const std::string pattern = "()" + std::string(input.substr(0, std::min<std::size_t>(input.find('\n'), 14)));
  const std::string subject(input.substr(std::min(pattern.size() - 1, input.size()), 12));
  std::string regex;
  if (!fuzz::accepts([&] { regex = sluice::lua::spell_lua_pattern(pattern).regex; })) {
    return;
  }
  int fault = 0;
  std::size_t place = 0;
  const std::unique_ptr<pcre2_code, void (*)(pcre2_code*)> code(
      pcre2_compile(reinterpret_cast<PCRE2_SPTR>(regex.data()), regex.size(), 0, &fault, &place, nullptr),
      pcre2_code_free);
  REQUIRE(code);
  const std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> match(
      pcre2_match_data_create_from_pattern(code.get(), nullptr), pcre2_match_data_free);
  const int result =
      pcre2_match(code.get(), reinterpret_cast<PCRE2_SPTR>(subject.data()), subject.size(), 0, 0, match.get(), nullptr);

  const std::unique_ptr<lua_State, void (*)(lua_State*)> lua(luaL_newstate(), lua_close);
  luaopen_string(lua.get());
  lua_getfield(lua.get(), -1, "find");
  lua_pushlstring(lua.get(), subject.data(), subject.size());
  lua_pushlstring(lua.get(), pattern.data(), pattern.size());
  REQUIRE(lua_pcall(lua.get(), 2, 2, 0) == LUA_OK);
  REQUIRE((result > 0) == !lua_isnil(lua.get(), -2));
  if (result > 0) {
    const std::size_t* const span = pcre2_get_ovector_pointer(match.get());
    REQUIRE(span[0] + 1 == static_cast<std::size_t>(lua_tointeger(lua.get(), -2)));
    REQUIRE(span[1] == static_cast<std::size_t>(lua_tointeger(lua.get(), -1)));
  }
}
