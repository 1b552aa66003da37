// Exact arithmetic on numbers that are written as in JSON. A number is its text, so one that is only passed on keeps
// every character. Results have no exponent. Each function throws an invalid Error for what it cannot do.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sluice::lua::decimal {

/// The most digits of an operand or a result, counting the zeros that an exponent stands for.
inline constexpr std::int64_t most_digits = 10'000;
/// The significant digits to which a quotient is rounded if it does not end, as in IEEE 754's decimal128.
inline constexpr std::int64_t quotient_digits = 34;

enum class Rounding : std::uint8_t { half_up, half_even, down, up, floor, ceiling };

/// The number that a text spells. Unlike JSON, that may have blanks around it, a plus, leading zeros, ".5" or "5.".
std::optional<std::string> from_text(std::string_view text);
/// The shortest decimal that reads back as this finite double.
std::string from_double(double number);
double to_double(std::string_view number);
/// None if it has a fraction, or does not fit.
std::optional<std::int64_t> to_integer(std::string_view number);

/// Less than, equal to or greater than 0.
int compare(std::string_view left, std::string_view right);

std::string add(std::string_view left, std::string_view right);
std::string subtract(std::string_view left, std::string_view right);
std::string multiply(std::string_view left, std::string_view right);
std::string divide(std::string_view left, std::string_view right);
/// Lua's // and %, which round the quotient towards minus infinity.
std::string floor_divide(std::string_view left, std::string_view right);
std::string modulo(std::string_view left, std::string_view right);
std::string power(std::string_view base, std::int64_t exponent);
/// With exactly that many places. Negative ones round to tens, hundreds and so on.
std::string round(std::string_view number, std::int64_t places, Rounding rounding);
/// Without an exponent.
std::string expand(std::string_view number);
/// The same, and without zeros at the end of its fraction.
std::string shortest(std::string_view number);

}  // namespace sluice::lua::decimal
