// Rewrites a chunk so that an unchanged Lua computes exactly, and misses nothing in silence.
//
// Metatables cannot do that. Lua asks none when it compares a decimal with a number for equality, divides or overflows
// two integers, reads the literal 0.1, or puts a missing field into a table. So each operator, literal with a fraction,
// table constructor and read of a field becomes a call of a helper from runtime/:
//
//   return { total = body.price * 1.19 }
//   return table({[order] = {total = 1}, total = mul(need(body, "price"), decimal("1.19"))})
//
// Each loop, goto and function also calls `tick`, which ends a chunk that is past its limits. Every token stays on its
// line, so that Lua's line numbers are the author's.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "language/tokens.hpp"

namespace sluice::lua {

enum class Form : std::uint8_t {
  chunk,
  value,         ///< An expression, which gives nil if it names a field that is missing.
  needed_value,  ///< An expression, which then fails.
};

/// A read of a global that the chunk never assigns.
struct GlobalUse {
  std::string name;
  std::string function{};  ///< The "upper" of string.upper(...).
  int line = 0;
};

struct Translation {
  /// A Lua chunk that takes the table of helpers, and returns a function that takes the globals of one run.
  std::string code{};
  std::vector<GlobalUse> globals{};
  bool uses_body = false;
  bool changes_body = false;        ///< It assigns to `body`, or to a field of that.
  std::vector<int> return_lines{};  ///< Of each `return` that gives the chunk's result.
  bool ends_with_return = false;
};

/// Lua must have compiled the source before, since it finds more mistakes and words them better. Throws LineError.
Translation translate(std::string_view source, Form form);

}  // namespace sluice::lua
