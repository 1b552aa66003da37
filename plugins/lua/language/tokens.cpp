#include "language/tokens.hpp"

#include <algorithm>
#include <array>

namespace sluice::lua {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr auto keywords = std::to_array<std::string_view>(
    {"and", "break", "do",  "else", "elseif", "end",    "false",  "for",  "function", "goto",  "if",
     "in",  "local", "nil", "not",  "or",     "repeat", "return", "then", "true",     "until", "while"});
constexpr auto long_symbols =
    std::to_array<std::string_view>({"...", "..", "==", "~=", "<=", ">=", "<<", ">>", "//", "::"});

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool is_letter(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || letter == '_';
}

/// The length of the [[...]] or [==[...]==] with which the text begins, or 0.
std::size_t long_bracket(std::string_view text) {
  const std::size_t second = text.find_first_not_of('=', 1);
  if (!text.starts_with('[') || second == npos || text[second] != '[') {
    return 0;
  }
  const std::string closing = ']' + std::string(second - 1, '=') + ']';
  const std::size_t end = text.find(closing, second);
  return end == npos ? text.size() : end + closing.size();
}

/// The length of the blanks and comments with which the text begins.
std::size_t gap(std::string_view text) {
  std::size_t place = 0;
  while (true) {
    place = std::min(text.find_first_not_of(" \t\n\v\f", place), text.size());
    if (!text.substr(place).starts_with("--")) {
      return place;
    }
    const std::size_t bracket = long_bracket(text.substr(place + 2));
    place = bracket != 0 ? place + 2 + bracket : text.find('\n', place);
  }
}

std::size_t quoted(std::string_view text) {
  std::size_t place = 1;
  while (place < text.size() && text[place] != text.front()) {
    place += text[place] == '\\' ? 2U : 1U;
  }
  return std::min(place + 1, text.size());
}

std::size_t numeral(std::string_view text) {
  const std::string_view exponents = text.starts_with("0x") || text.starts_with("0X") ? "pP" : "eE";
  std::size_t place = 1;
  for (; place < text.size(); ++place) {
    const char letter = text[place];
    const bool is_sign = (letter == '+' || letter == '-') && exponents.find(text[place - 1]) != npos;
    if (!is_digit(letter) && !is_letter(letter) && letter != '.' && !is_sign) {
      break;
    }
  }
  return place;
}

Token first_token(std::string_view text) {
  const char first = text.front();
  if (is_letter(first)) {
    const auto end = std::ranges::find_if(text, [](char letter) { return !is_letter(letter) && !is_digit(letter); });
    const std::string_view word(text.begin(), end);
    return {std::ranges::count(keywords, word) > 0 ? Token::Type::symbol : Token::Type::name, word};
  }
  if (is_digit(first) || (first == '.' && text.size() > 1 && is_digit(text[1]))) {
    return {Token::Type::number, text.substr(0, numeral(text))};
  }
  if (first == '"' || first == '\'') {
    return {Token::Type::string, text.substr(0, quoted(text))};
  }
  if (const std::size_t length = first == '[' ? long_bracket(text) : 0; length != 0) {
    return {Token::Type::string, text.substr(0, length)};
  }
  for (const std::string_view symbol : long_symbols) {
    if (text.starts_with(symbol)) {
      return {Token::Type::symbol, symbol};
    }
  }
  return {Token::Type::symbol, text.substr(0, 1)};
}

}  // namespace

std::vector<Token> tokens_of(std::string_view source) {
  std::vector<Token> tokens;
  int line = 1;
  const auto pass = [&](std::size_t length) {
    const auto ends = std::ranges::count(source.substr(0, length), '\n');
    source.remove_prefix(length);
    line += static_cast<int>(ends);
    return static_cast<std::size_t>(ends);
  };
  pass(gap(source));
  while (!source.empty()) {
    Token token = first_token(source);
    token.line = line;
    pass(token.text.size());
    token.line_ends = pass(gap(source));
    tokens.push_back(token);
  }
  tokens.push_back({.line = line});
  return tokens;
}

}  // namespace sluice::lua
