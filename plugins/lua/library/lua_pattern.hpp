// Spells one of Lua's patterns as a regular expression for PCRE2. Lua's own matcher cannot be interrupted, and a
// pattern such as ".-.-.-x" would keep it busy for years.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sluice::lua {

struct SpelledPattern {
  std::string regex{};              ///< For bytes, not UTF-8. Its first groups are the pattern's captures.
  std::vector<bool> is_position{};  ///< For each capture, whether it is a (), which gives a position.
};

/// A ^ at the start is an ordinary character here: the caller takes it off if it anchors. Invalid if it is malformed.
SpelledPattern spell_lua_pattern(std::string_view pattern);

}  // namespace sluice::lua
