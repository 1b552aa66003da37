#include "runtime/decimal.hpp"

#include <algorithm>
#include <array>
#include <boost/multiprecision/cpp_int.hpp>
#include <charconv>
#include <sluice/error.hpp>
#include <sluice/text.hpp>

namespace sluice::lua::decimal {
namespace {

using Whole = boost::multiprecision::number<boost::multiprecision::cpp_int_backend<>, boost::multiprecision::et_off>;

/// The number is `digits` / 10^scale.
struct Spelled {
  bool negative = false;
  std::string digits{};  ///< Without leading zeros, and so empty for zero.
  std::int64_t scale = 0;

  int sign() const { return digits.empty() ? 0 : (negative ? -1 : 1); }
  std::int64_t digits_before_point() const { return std::ssize(digits) - scale; }
};

/// The number is `units` / 10^scale, and the scale is not negative.
struct Scaled {
  Whole units{};
  std::int64_t scale = 0;
};

[[noreturn]] void refuse_length() {
  throw invalid("a number would have more than " + std::to_string(most_digits) + " digits");
}

std::string_view take_digits(std::string_view& text) {
  const auto end = std::ranges::find_if(text, [](char letter) { return letter < '0' || letter > '9'; });
  const std::string_view digits(text.begin(), end);
  text.remove_prefix(digits.size());
  return digits;
}

bool take(std::string_view& text, char letter) {
  const bool found = text.starts_with(letter);
  text.remove_prefix(found ? 1 : 0);
  return found;
}

Spelled spell(std::string_view text) {
  Spelled number{.negative = take(text, '-')};
  number.digits = take_digits(text);
  if (take(text, '.')) {
    const std::string_view fraction = take_digits(text);
    number.digits += fraction;
    number.scale = std::ssize(fraction);
  }
  number.digits.erase(0, number.digits.find_first_not_of('0'));
  if (take(text, 'e') || take(text, 'E')) {
    take(text, '+');
    const auto exponent = to_number<std::int32_t>(text);
    if (!exponent) {
      refuse_length();
    }
    number.scale -= *exponent;
  }
  return number;
}

Whole ten_to(std::int64_t exponent) { return pow(Whole(10), static_cast<unsigned>(exponent)); }

Scaled read(std::string_view text) {
  const Spelled number = spell(text);
  if (std::max({std::ssize(number.digits), number.digits_before_point(), number.scale}) > most_digits) {
    refuse_length();
  }
  Whole units = 0;
  if (const auto small = to_number<std::uint64_t>(number.digits)) {
    units = *small;
  } else if (!number.digits.empty()) {
    units = Whole(number.digits);
  }
  if (number.scale < 0) {
    units *= ten_to(-number.scale);
  }
  return {number.negative ? -units : units, std::max<std::int64_t>(number.scale, 0)};
}

std::string digits_of(const Whole& units) {
  const Whole size = abs(units);
  return size <= UINT64_MAX ? std::to_string(static_cast<std::uint64_t>(size)) : size.str();
}

std::string write(const Scaled& number) {
  std::string text = digits_of(number.units);
  if (std::max(std::ssize(text), number.scale) > most_digits) {
    refuse_length();
  }
  if (const auto scale = static_cast<std::size_t>(number.scale); scale > 0) {
    text.insert(0, text.size() > scale ? 0 : scale + 1 - text.size(), '0');
    text.insert(text.size() - scale, 1, '.');
  }
  return number.units < 0 ? '-' + text : text;
}

struct Aligned {
  Whole left;
  Whole right;
  std::int64_t scale;
};

Aligned align(std::string_view left, std::string_view right) {
  const Scaled one = read(left);
  const Scaled other = read(right);
  const std::int64_t scale = std::max(one.scale, other.scale);
  return {one.units * ten_to(scale - one.scale), other.units * ten_to(scale - other.scale), scale};
}

bool rounds_away(const Whole& truncated, const Whole& rest, const Whole& divisor, Rounding rounding) {
  const bool negative = (rest < 0) != (divisor < 0);
  const int half = Whole(abs(rest) * 2).compare(abs(divisor));
  switch (rounding) {
    case Rounding::half_up:
      return half >= 0;
    case Rounding::half_even:
      return half > 0 || (half == 0 && truncated % 2 != 0);
    case Rounding::up:
      return true;
    case Rounding::floor:
      return negative;
    case Rounding::ceiling:
      return !negative;
    case Rounding::down:
      break;
  }
  return false;
}

Whole quotient(const Whole& dividend, const Whole& divisor, Rounding rounding) {
  if (divisor == 0) {
    throw invalid("division by zero");
  }
  Whole truncated;
  Whole rest;
  divide_qr(dividend, divisor, truncated, rest);
  if (rest != 0 && rounds_away(truncated, rest, divisor, rounding)) {
    truncated += (dividend < 0) != (divisor < 0) ? -1 : 1;
  }
  return truncated;
}

/// The places after which the quotient ends, if it does: that is when the reduced divisor has only the factors 2 and 5.
std::optional<std::int64_t> places_of_quotient(const Whole& dividend, const Whole& divisor) {
  Whole rest = abs(divisor) / gcd(abs(dividend), abs(divisor));
  const auto twos = lsb(rest);
  rest >>= twos;
  std::int64_t fives = 0;
  for (; rest % 5 == 0; ++fives) {
    rest /= 5;
  }
  return rest == 1 ? std::optional(std::max(static_cast<std::int64_t>(twos), fives)) : std::nullopt;
}

/// The places that give the quotient `quotient_digits` significant digits. Its whole part is never cut.
std::int64_t places_to_round_to(const Whole& dividend, const Whole& divisor) {
  const std::string upper = digits_of(dividend);
  const std::string lower = digits_of(divisor);
  const std::int64_t before_point = std::ssize(upper) - std::ssize(lower) + (upper >= lower ? 1 : 0);
  return std::max<std::int64_t>(quotient_digits - before_point, 0);
}

}  // namespace

std::optional<std::string> from_text(std::string_view text) {
  text = trim(text);
  std::string number = take(text, '-') ? "-" : "";
  if (number.empty()) {
    take(text, '+');
  }
  std::string_view whole = take_digits(text);
  const std::string_view fraction = take(text, '.') ? take_digits(text) : "";
  if (whole.empty() && fraction.empty()) {
    return std::nullopt;
  }
  whole.remove_prefix(std::min(whole.find_first_not_of('0'), whole.size()));
  number.append(whole.empty() ? "0" : whole).append(fraction.empty() ? "" : ".").append(fraction);
  const std::string_view exponent = text;
  if (take(text, 'e') || take(text, 'E')) {
    if (!take(text, '-')) {
      take(text, '+');
    }
    if (take_digits(text).empty()) {
      return std::nullopt;
    }
  }
  return text.empty() ? std::optional(number.append(exponent)) : std::nullopt;
}

std::string from_double(double number) {
  std::array<char, 32> text{};
  return expand({text.data(), std::to_chars(text.begin(), text.end(), number, std::chars_format::scientific).ptr});
}

double to_double(std::string_view number) {
  const auto near = to_number<double>(number);
  if (!near) {
    throw invalid("a number is too large or too small for this function");
  }
  return *near;
}

std::optional<std::int64_t> to_integer(std::string_view number) {
  const Spelled spelled = spell(number);
  if (spelled.sign() == 0) {
    return 0;
  }
  const std::int64_t length = spelled.digits_before_point();
  if (length < 1 || length > 19 || spelled.digits.find_last_not_of('0') >= static_cast<std::size_t>(length)) {
    return std::nullopt;
  }
  std::string digits = spelled.digits;
  digits.resize(static_cast<std::size_t>(length), '0');
  return to_number(spelled.negative ? '-' + digits : digits);
}

int compare(std::string_view left, std::string_view right) {
  Spelled one = spell(left);
  Spelled other = spell(right);
  const int sign = one.sign();
  if (sign != other.sign() || sign == 0) {
    return sign - other.sign();
  }
  if (one.digits_before_point() != other.digits_before_point()) {
    return one.digits_before_point() < other.digits_before_point() ? -sign : sign;
  }
  const std::size_t length = std::max(one.digits.size(), other.digits.size());
  one.digits.resize(length, '0');
  other.digits.resize(length, '0');
  return sign * std::clamp(one.digits.compare(other.digits), -1, 1);
}

std::string add(std::string_view left, std::string_view right) {
  const Aligned both = align(left, right);
  return write({both.left + both.right, both.scale});
}

std::string subtract(std::string_view left, std::string_view right) {
  const Aligned both = align(left, right);
  return write({both.left - both.right, both.scale});
}

std::string multiply(std::string_view left, std::string_view right) {
  const Scaled one = read(left);
  const Scaled other = read(right);
  return write({one.units * other.units, one.scale + other.scale});
}

std::string divide(std::string_view left, std::string_view right) {
  const Aligned both = align(left, right);
  if (both.right == 0) {
    throw invalid("division by zero");
  }
  std::int64_t places = 0;
  if (const auto exact = places_of_quotient(both.left, both.right)) {
    // 7.50 / 3 is 2.50, since 2.50 * 3 is 7.50.
    places = std::max(*exact, read(left).scale - read(right).scale);
  } else {
    places = places_to_round_to(both.left, both.right);
  }
  return write({quotient(both.left * ten_to(places), both.right, Rounding::half_even), places});
}

std::string floor_divide(std::string_view left, std::string_view right) {
  const Aligned both = align(left, right);
  return write({quotient(both.left, both.right, Rounding::floor)});
}

std::string modulo(std::string_view left, std::string_view right) {
  const Aligned both = align(left, right);
  return write({both.left - quotient(both.left, both.right, Rounding::floor) * both.right, both.scale});
}

std::string power(std::string_view base, std::int64_t exponent) {
  constexpr std::int64_t highest = 4 * most_digits;
  if (exponent < -highest || exponent > highest) {
    refuse_length();
  }
  if (exponent < 0) {
    return divide("1", power(base, -exponent));
  }
  const Scaled number = read(base);
  // A digit has less than four bits, so this refuses only what `write` would refuse after long work.
  if (number.units != 0 && static_cast<std::int64_t>(msb(abs(number.units))) * exponent > highest) {
    refuse_length();
  }
  return write({pow(number.units, static_cast<unsigned>(exponent)), number.scale * exponent});
}

std::string round(std::string_view number, std::int64_t places, Rounding rounding) {
  if (places < -most_digits || places > most_digits) {
    refuse_length();
  }
  const Scaled given = read(number);
  const Whole units = places >= given.scale ? given.units * ten_to(places - given.scale)
                                            : quotient(given.units, ten_to(given.scale - places), rounding);
  return places >= 0 ? write({units, places}) : write({units * ten_to(-places)});
}

std::string expand(std::string_view number) { return write(read(number)); }

std::string shortest(std::string_view number) {
  std::string text = expand(number);
  if (text.find('.') != std::string::npos) {
    text.erase(text.find_last_not_of('0') + 1);
    text.erase(text.find_last_not_of('.') + 1);
  }
  return text;
}

}  // namespace sluice::lua::decimal
