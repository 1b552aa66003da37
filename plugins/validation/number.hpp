#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

namespace sluice::validation {

/// A JSON number with all its digits. As doubles, 19.99 would be no multiple of 0.01, and two large ids would be equal.
class Number {
 public:
  /// `json` must be a number. Invalid if its exponent has more than 15 digits.
  explicit Number(std::string_view json);

  bool is_whole() const { return exponent_ >= 0; }
  bool is_positive() const { return sign() > 0; }
  /// It is positive, and has at most 18 significant digits.
  bool can_divide() const { return is_positive() && digits_.size() <= 18; }
  /// The divisor must be one that `can_divide`.
  bool is_multiple_of(const Number& divisor) const;
  /// The same for all the ways to write one value, such as 1.10 and 11e-1.
  std::string canonical() const;

  std::strong_ordering operator<=>(const Number& other) const;
  bool operator==(const Number&) const = default;

 private:
  int sign() const;

  bool is_negative_ = false;
  std::string digits_;  // Without a zero at either end, and so empty for 0.
  std::int64_t exponent_ = 0;
};

}  // namespace sluice::validation
