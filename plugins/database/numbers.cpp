#include "numbers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <optional>
#include <sluice/text.hpp>

namespace database {
namespace {

constexpr auto npos = std::string_view::npos;

/// A number without its sign: `digits` times ten to the `power`.
struct Decimal {
  std::string digits{};  ///< With no zero at either end, and so empty for 0.
  std::int64_t power = 0;

  bool operator==(const Decimal&) const = default;
};

std::string_view without_sign(std::string_view text) {
  return text.starts_with('-') || text.starts_with('+') ? text.substr(1) : text;
}

std::optional<Decimal> parse(std::string_view text) {
  text = sluice::trim(without_sign(sluice::trim(text)));
  if (text.empty() || text.find_first_not_of("0123456789.eE+-") != npos) {
    return std::nullopt;
  }
  Decimal number;
  if (const auto letter = text.find_first_of("eE"); letter != npos) {
    const auto power = sluice::to_number<std::uint32_t>(without_sign(text.substr(letter + 1)));
    if (!power) {
      return std::nullopt;
    }
    number.power = text[letter + 1] == '-' ? -std::int64_t{*power} : std::int64_t{*power};
    text = text.substr(0, letter);
  }
  number.digits = text;
  if (const auto point = text.find('.'); point != npos) {
    number.digits.erase(point, 1);
    number.power -= static_cast<std::int64_t>(text.size() - point - 1);
  }
  if (number.digits.empty() || number.digits.find_first_not_of("0123456789") != npos) {
    return std::nullopt;
  }
  number.digits.erase(0, number.digits.find_first_not_of('0'));
  for (; number.digits.ends_with('0'); ++number.power) {
    number.digits.pop_back();
  }
  return number.digits.empty() ? Decimal{} : number;
}

template <class Float>
std::optional<Float> to_float(const Decimal& number) {
  const std::string text = fmt::format("{}e{}", number.digits, number.power);
  Float value = 0;
  const bool fits = std::from_chars(text.data(), text.data() + text.size(), value).ec == std::errc();
  return fits ? std::optional(value) : std::nullopt;
}

/// No binary fraction is 0.1. What counts is that the digits which were given come back.
template <class Float>
bool comes_back(const Decimal& number) {
  constexpr std::size_t most_digits = 800;
  const auto value = to_float<Float>(number);
  return value && number.digits.size() <= most_digits &&
         (parse(fmt::format("{}", *value)) == number ||
          parse(fmt::format("{:.{}e}", static_cast<double>(*value), number.digits.size() - 1)) == number);
}

/// sqlite3 dumps a floating-point number with up to 20 digits, of which the last can be wrong, and infinity as 1e999.
bool is_dumped_float(const Decimal& number, std::string_view text) {
  if (text.find_first_of("eE") != npos) {
    return number.digits.size() <= 20;
  }
  const auto stored = to_float<double>(number);
  const auto given = to_float<long double>(number);
  return text.find('.') != npos && number.digits.size() <= 20 && stored && given &&
         std::abs(*given - *stored) < *given * 1e-18L;
}

/// SQLite goes by the parts of a type's name, and reads a bare number as an integer or a double before all else.
bool sqlite_holds(const std::string& type, const Decimal& number, std::string_view text, bool quoted) {
  const auto has = [&](std::string_view part) { return type.find(part) != npos; };
  const bool integer = sluice::to_number(text.starts_with('+') ? text.substr(1) : text).has_value();
  const bool as_double = comes_back<double>(number) || (!quoted && is_dumped_float(number, text));
  if (has("int")) {
    return integer || as_double;
  }
  if (has("char") || has("clob") || has("text")) {
    return quoted || integer || (number.digits.size() <= 15 && as_double);
  }
  if (has("blob") || type.empty() || type == "any") {
    return quoted || integer || as_double;
  }
  return as_double || (integer && !has("real") && !has("floa") && !has("doub"));
}

}  // namespace

bool is_number(std::string_view text) { return parse(text).has_value(); }

bool might_be_rounded(std::string_view text) {
  const auto number = parse(text);
  return number && (number->power < 0 || std::ssize(number->digits) + number->power > 6);
}

bool holds_exactly(Dialect dialect, std::string_view type, std::string_view text, bool quoted) {
  const auto number = parse(text);
  if (!number || number->digits.empty()) {
    return true;
  }
  if (dialect == Dialect::sqlite) {
    return sqlite_holds(sluice::lower(type), *number, sluice::trim(text), quoted);
  }
  // Such as "decimal(5,2) unsigned".
  const auto words = sluice::split(type, "(), ");
  const std::string name = words.empty() ? "" : words[0];
  const auto scale = words.size() > 2 ? sluice::to_number(words[2]) : std::nullopt;
  if (is_one_of(name, {"tinyint", "smallint", "mediumint", "int", "integer", "bigint", "year"})) {
    return number->power >= 0;
  }
  if (is_one_of(name, {"money"})) {
    return number->power >= -2;
  }
  if (is_one_of(name, {"decimal", "numeric", "real", "float", "double"}) && scale && number->power < -*scale) {
    return false;
  }
  if (is_one_of(name, {"real", "float"})) {
    return comes_back<float>(*number);
  }
  return !is_one_of(name, {"double"}) || comes_back<double>(*number);
}

}  // namespace database
