#include "library/typed_numbers.hpp"

#include <sluice/text.hpp>

#include "runtime/decimal.hpp"

namespace sluice::lua {
namespace {

constexpr std::string_view figures = "0123456789";

/// With ASCII in place of the blanks, the apostrophe and the minus that word processors and spreadsheets put in.
std::string plain_marks(std::string_view text) {
  constexpr std::pair<std::string_view, char> marks[] = {
      {"\u00a0", ' '}, {"\u202f", ' '}, {"\u2009", ' '}, {"\u2019", '\''}, {"\u2212", '-'}};
  std::string plain;
  while (!text.empty()) {
    const auto* const mark = std::ranges::find_if(marks, [&](const auto& one) { return text.starts_with(one.first); });
    plain += mark != std::end(marks) ? mark->second : text.front();
    text.remove_prefix(mark != std::end(marks) ? mark->first.size() : 1);
  }
  return std::string(trim(plain));
}

/// Takes off -5, +5, the 5- of ERP systems or the (5) of accountants, and says whether the number is negative.
bool take_sign(std::string_view& text) {
  const bool negative = !text.starts_with('+');
  if (text.size() > 1 && text.starts_with('(') && text.ends_with(')')) {
    text = text.substr(1, text.size() - 2);
  } else if (text.starts_with('-') || text.starts_with('+')) {
    text.remove_prefix(1);
  } else if (text.ends_with('-')) {
    text.remove_suffix(1);
  } else {
    return false;
  }
  text = trim(text);
  return negative;
}

/// The digits of 1,234,567, or of India's 12,34,567. None if the groups are of other lengths, as in a date.
std::optional<std::string> without_groups(std::string_view whole) {
  const std::size_t first = whole.find_first_not_of(figures);
  if (first == std::string_view::npos) {
    return std::string(whole);
  }
  const char mark = whole[first];
  if (first == 0 || first > 3 || whole.front() == '0' || std::string_view(".,' ").find(mark) == std::string::npos) {
    return std::nullopt;
  }
  std::string all(whole.substr(0, first));
  for (whole.remove_prefix(first); whole.starts_with(mark);) {
    const std::string_view group = whole.substr(1, whole.find_first_not_of(figures, 1) - 1);
    whole.remove_prefix(1 + group.size());
    if (group.size() != 3 && (group.size() != 2 || whole.empty() || mark != ',')) {
      return std::nullopt;
    }
    all += group;
  }
  return whole.empty() ? std::optional(all) : std::nullopt;
}

std::optional<std::string> read_with(std::string_view text, char point) {
  const bool negative = take_sign(text);
  const std::size_t place = std::min(text.find(point), text.size());
  const std::string_view fraction = text.substr(std::min(place + 1, text.size()));
  const auto whole = without_groups(text.substr(0, place));
  if (!whole || fraction.find_first_not_of(figures) != std::string_view::npos) {
    return std::nullopt;
  }
  return decimal::from_text((negative ? "-" : "") + *whole + '.' + std::string(fraction));
}

}  // namespace

bool is_ambiguous_number(std::string_view text) {
  const auto english = read_typed_number(text, '.');
  const auto german = read_typed_number(text, ',');
  return english && german && *english != *german;
}

std::optional<std::string> read_typed_number(std::string_view text, std::optional<char> point) {
  if (point) {
    return read_with(plain_marks(text), *point);
  }
  if (is_ambiguous_number(text)) {
    return std::nullopt;
  }
  const auto english = read_typed_number(text, '.');
  return english ? english : read_typed_number(text, ',');
}

}  // namespace sluice::lua
