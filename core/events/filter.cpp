#include "events/filter.hpp"

#include <fmt/format.h>

#include <compare>

namespace sluice::core {

class Filter::Parser {
 public:
  explicit Parser(std::string_view text) : text_(text) {}

  Filter whole() {
    Filter filter = parenthesised(0);
    if (peek() != '\0') {
      throw fault("the filter should end here; join several with (&(...)(...))");
    }
    return filter;
  }

 private:
  static constexpr int deepest = 32;

  Error fault(std::string_view what) const {
    return invalid(fmt::format("malformed filter \"{}\" at character {}: {}", text_, at_ + 1, what));
  }

  /// The next character that is not blank.
  char peek() {
    at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size());
    return at_ < text_.size() ? text_[at_] : '\0';
  }

  void expect(char wanted) {
    if (peek() != wanted) {
      throw fault(fmt::format("expected {}, as in (Name=value)", wanted));
    }
    ++at_;
  }

  Filter parenthesised(int depth) {
    if (depth > deepest) {
      throw fault(fmt::format("more than {} levels are nested", deepest));
    }
    expect('(');
    Filter filter;
    if (const char sign = peek(); sign == '&' || sign == '|' || sign == '!') {
      ++at_;
      filter.test_ = sign == '&' ? Test::all : sign == '|' ? Test::any : Test::negation;
      do {
        filter.operands_.push_back(parenthesised(depth + 1));
      } while (sign != '!' && peek() == '(');
    } else {
      read_test(filter);
      read_value(filter);
    }
    expect(')');
    return filter;
  }

  void read_test(Filter& filter) {
    const auto end = std::min(text_.find_first_of("=<>~()", at_), text_.size());
    filter.name_ = trim(text_.substr(at_, end - at_));
    at_ = end;
    if (filter.name_.empty() || filter.name_.ends_with('!')) {
      throw fault("expected a name, as in (Name=value) or (!(Name=value))");
    }
    constexpr std::pair<std::string_view, Test> signs[] = {
        {"=", Test::equal}, {"~=", Test::similar}, {">=", Test::at_least}, {"<=", Test::at_most}};
    for (const auto& [sign, test] : signs) {
      if (text_.substr(at_).starts_with(sign)) {
        at_ += sign.size();
        filter.test_ = test;
        return;
      }
    }
    throw fault("expected =, ~=, >= or <=");
  }

  void read_value(Filter& filter) {
    filter.parts_.emplace_back();
    for (; at_ < text_.size() && text_[at_] != ')'; ++at_) {
      if (text_[at_] == '(') {
        throw fault("write \\( for a parenthesis in a value");
      }
      if (text_[at_] == '*' && filter.test_ == Test::equal) {
        filter.parts_.emplace_back();
        continue;
      }
      at_ += text_[at_] == '\\' && at_ + 1 < text_.size() ? 1U : 0U;
      filter.parts_.back() += text_[at_];
    }
  }

  std::string_view text_;
  std::size_t at_ = 0;
};

namespace {

std::string simplified(std::string_view text) {
  std::string plain = lower(text);
  std::erase_if(plain, [](char letter) { return letter == ' ' || letter == '\t'; });
  return plain;
}

/// Headers from a command line or a broker are all strings, so an order between two numbers is theirs as numbers.
/// Equality between strings stays exact: 007 is not 7.
std::partial_ordering compare(const Header& header, std::string_view operand, bool ordering) {
  if (header.type == HeaderType::boolean) {
    return header.value <=> lower(trim(operand));
  }
  if (header.type != HeaderType::string || ordering) {
    if (const auto one = to_number(header.value), other = to_number(trim(operand)); one && other) {
      return *one <=> *other;
    }
    if (const auto one = to_number<double>(header.value), other = to_number<double>(trim(operand)); one && other) {
      return *one <=> *other;
    }
  }
  return header.type == HeaderType::string ? header.value <=> operand : std::partial_ordering::unordered;
}

}  // namespace

Filter::Filter(std::string_view text) {
  if (!trim(text).empty()) {
    *this = Parser(text).whole();
    text_ = trim(text);
  }
}

bool Filter::matches(const Headers& headers, std::string_view topic) const {
  const auto holds = [&](const Filter& operand) { return operand.matches(headers, topic); };
  switch (test_) {
    case Test::all:
      return std::ranges::all_of(operands_, holds);
    case Test::any:
      return std::ranges::any_of(operands_, holds);
    case Test::negation:
      return !holds(operands_.front());
    default:
      if (same_name(name_, "event.topics")) {
        return holds_for({name_, std::string(topic)});
      }
      const Header* header = headers.find(name_);
      return header != nullptr && holds_for(*header);
  }
}

bool Filter::holds_for(const Header& header) const {
  switch (test_) {
    case Test::similar:
      return simplified(header.value) == simplified(parts_.front());
    case Test::at_least:
      return std::is_gteq(compare(header, parts_.front(), true));
    case Test::at_most:
      return std::is_lteq(compare(header, parts_.front(), true));
    default:
      return parts_.size() == 1 ? std::is_eq(compare(header, parts_.front(), false)) : fits_pattern(header.value);
  }
}

bool Filter::fits_pattern(std::string_view value) const {
  if (!value.starts_with(parts_.front())) {
    return false;
  }
  value.remove_prefix(parts_.front().size());
  for (const std::string& part : std::span(parts_).subspan(1, parts_.size() - 2)) {
    const auto at = value.find(part);
    if (at == std::string_view::npos) {
      return false;
    }
    value.remove_prefix(at + part.size());
  }
  return value.ends_with(parts_.back());
}

}  // namespace sluice::core
