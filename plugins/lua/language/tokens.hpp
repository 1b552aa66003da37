// Cuts Lua source into tokens, for the translator.
#pragma once

#include <cstdint>
#include <sluice/error.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace sluice::lua {

/// A mistake in a chunk, or a failure while it runs.
class LineError : public Error {
 public:
  LineError(const Error& error, int line) : Error(error), line_(line) {}

  /// 0 if it is not known.
  int line() const { return line_; }

 private:
  int line_;
};

struct Token {
  enum class Type : std::uint8_t { name, symbol, number, string, end };

  Type type = Type::end;  ///< A keyword is a symbol.
  std::string_view text{};
  int line = 1;
  std::size_t line_ends = 0;  ///< How many stand between this token and the next.
};

/// The tokens, without comments, and a last one of the type `end`. Lines must end with a line feed.
std::vector<Token> tokens_of(std::string_view source);

}  // namespace sluice::lua
