#include "library/lua_pattern.hpp"

#include <algorithm>
#include <bitset>
#include <locale>
#include <sluice/bytes.hpp>
#include <sluice/text.hpp>

namespace sluice::lua {
namespace {

using Bytes = std::bitset<256>;

Error malformed(const std::string& why) { return invalid("malformed pattern (" + why + ')'); }

std::size_t code_of(char byte) { return static_cast<unsigned char>(byte); }

std::string spelled(std::size_t code) { return "\\x" + lower_hex(std::string(1, static_cast<char>(code))); }

std::string spelled(const Bytes& bytes) {
  std::string ranges;
  for (std::size_t first = 0; first < bytes.size(); ++first) {
    if (bytes[first] && (first == 0 || !bytes[first - 1])) {
      std::size_t last = first;
      while (last + 1 < bytes.size() && bytes[last + 1]) {
        ++last;
      }
      ranges += spelled(first) + (last > first ? '-' + spelled(last) : "");
    }
  }
  if (bytes.count() == 1) {
    return ranges;
  }
  return bytes.none() ? "[^\\x00-\\xff]" : '[' + ranges + ']';
}

/// What a letter means behind a percent sign.
Bytes class_of(char letter) {
  using Base = std::ctype_base;
  constexpr std::string_view names = "acdglpsuwx";
  constexpr Base::mask masks[] = {Base::alpha, Base::cntrl, Base::digit, Base::graph, Base::lower,
                                  Base::punct, Base::space, Base::upper, Base::alnum, Base::xdigit};
  const std::size_t place = names.find(lower(letter));
  Bytes bytes;
  // Lua's manual no longer has %z for the zero byte, but its matcher does.
  if (lower(letter) == 'z') {
    return letter == 'z' ? bytes.set(0) : bytes.set().reset(0);
  }
  if (place == std::string_view::npos) {
    return bytes.set(code_of(letter));
  }
  const auto& ascii = std::use_facet<std::ctype<char>>(std::locale::classic());
  for (std::size_t code = 0; code < 128; ++code) {
    bytes[code] = ascii.is(masks[place], static_cast<char>(code));
  }
  return letter == lower(letter) ? bytes : ~bytes;
}

class Speller {
 public:
  explicit Speller(std::string_view pattern) : rest_(pattern) {}

  SpelledPattern spell() {
    while (!rest_.empty()) {
      result_.regex += item();
    }
    if (!open_.empty()) {
      throw malformed("unfinished capture");
    }
    result_.regex += definitions_.empty() ? "" : "(?(DEFINE)" + definitions_ + ')';
    return result_;
  }

 private:
  bool take(std::string_view start) {
    const bool found = rest_.starts_with(start);
    rest_.remove_prefix(found ? start.size() : 0);
    return found;
  }

  char next(const char* lack) {
    if (rest_.empty()) {
      throw malformed(lack);
    }
    const char byte = rest_.front();
    rest_.remove_prefix(1);
    return byte;
  }

  std::string item() {
    if (take("(")) {
      open_.push_back(result_.is_position.size());
      result_.is_position.push_back(rest_.starts_with(')'));
      return "(";
    }
    if (take(")")) {
      if (open_.empty()) {
        throw malformed("a ')' closes no capture");
      }
      open_.pop_back();
      return ")";
    }
    if (rest_ == "$") {
      rest_ = {};
      return "\\z";
    }
    if (take("%b")) {
      return balanced();
    }
    if (take("%f")) {
      return frontier();
    }
    if (rest_.size() > 1 && rest_[0] == '%' && rest_[1] >= '0' && rest_[1] <= '9') {
      return earlier_capture();
    }
    const std::string one = spelled(single());
    for (const char* quantifier : {"*", "+", "?"}) {
      if (take(quantifier)) {
        return one + quantifier;
      }
    }
    return take("-") ? one + "*?" : one;
  }

  Bytes single() {
    if (take(".")) {
      return Bytes().set();
    }
    if (take("%")) {
      return class_of(next("it ends with '%'"));
    }
    return take("[") ? set() : Bytes().set(code_of(next("")));
  }

  Bytes set() {
    const bool is_complement = take("^");
    Bytes bytes;
    do {
      const char first = next("missing ']'");
      if (first == '%') {
        bytes |= class_of(next("missing ']'"));
      } else if (rest_.size() > 1 && rest_[0] == '-' && rest_[1] != ']') {
        for (std::size_t code = code_of(first); code <= code_of(rest_[1]); ++code) {
          bytes.set(code);
        }
        rest_.remove_prefix(2);
      } else {
        bytes.set(code_of(first));
      }
    } while (!take("]"));
    return is_complement ? ~bytes : bytes;
  }

  std::string balanced() {
    const std::string open = spelled(code_of(next("missing arguments to '%b'")));
    const std::string close = spelled(code_of(next("missing arguments to '%b'")));
    const std::string name = 'b' + std::to_string(definitions_.size());
    const std::string inner = open == close ? "" : "|(?&" + name + ')';
    definitions_ += "(?<" + name + '>' + open + "(?:[^" + open + close + "]++" + inner + ")*+" + close + ')';
    return "(?&" + name + ')';
  }

  /// Lua takes the places before and behind the text for a zero byte.
  std::string frontier() {
    if (!take("[")) {
      throw malformed("missing '[' after '%f'");
    }
    const Bytes bytes = set();
    if (bytes[0]) {
      return "(?<=" + spelled(~bytes) + ")(?!" + spelled(~bytes) + ')';
    }
    return "(?<!" + spelled(bytes) + ")(?=" + spelled(bytes) + ')';
  }

  std::string earlier_capture() {
    const auto number = static_cast<std::size_t>(rest_[1] - '0');
    rest_.remove_prefix(2);
    if (number == 0 || number > result_.is_position.size() || std::ranges::count(open_, number - 1) > 0) {
      throw malformed("invalid capture index %" + std::to_string(number));
    }
    return result_.is_position[number - 1] ? "(?!)" : "\\g{" + std::to_string(number) + '}';
  }

  std::string_view rest_;
  SpelledPattern result_;
  std::vector<std::size_t> open_;
  std::string definitions_;
};

}  // namespace

SpelledPattern spell_lua_pattern(std::string_view pattern) { return Speller(pattern).spell(); }

}  // namespace sluice::lua
