#include "number.hpp"

#include <algorithm>
#include <sluice/error.hpp>
#include <sluice/text.hpp>

namespace sluice::validation {
namespace {

std::int64_t exponent_in(std::string_view text) {
  constexpr std::int64_t most = 999'999'999'999'999;
  text.remove_prefix(text.starts_with('+') ? 1 : 0);
  const auto exponent = to_number(text);
  if (!exponent || *exponent > most || *exponent < -most) {
    throw invalid("a number's exponent has more than 15 digits");
  }
  return *exponent;
}

}  // namespace

Number::Number(std::string_view json) {
  if (const auto mark = json.find_first_of("eE"); mark != std::string_view::npos) {
    exponent_ = exponent_in(json.substr(mark + 1));
    json = json.substr(0, mark);
  }
  is_negative_ = json.starts_with('-');
  digits_ = json.substr(is_negative_ ? 1 : 0);
  if (const auto point = digits_.find('.'); point != std::string::npos) {
    digits_.erase(point, 1);
    exponent_ -= static_cast<std::int64_t>(digits_.size() - point);
  }
  digits_.erase(0, digits_.find_first_not_of('0'));
  if (digits_.empty()) {
    is_negative_ = false;
    exponent_ = 0;
    return;
  }
  const auto length = digits_.find_last_not_of('0') + 1;
  exponent_ += static_cast<std::int64_t>(digits_.size() - length);
  digits_.resize(length);
}

int Number::sign() const {
  if (digits_.empty()) {
    return 0;
  }
  return is_negative_ ? -1 : 1;
}

bool Number::is_multiple_of(const Number& divisor) const {
  if (digits_.empty()) {
    return true;
  }
  // Its last digit is no zero, and lies further right than any digit that a multiple can have.
  if (exponent_ < divisor.exponent_) {
    return false;
  }
  const std::uint64_t modulus = to_number<std::uint64_t>(divisor.digits_).value();
  std::uint64_t rest = 0;
  for (const char digit : digits_) {
    rest = (rest * 10 + static_cast<std::uint64_t>(digit - '0')) % modulus;
  }
  // The modulus has fewer than 64 factors of 2 or 5, so more zeros than that change nothing.
  for (auto zeros = std::min<std::int64_t>(exponent_ - divisor.exponent_, 64); zeros > 0; --zeros) {
    rest = rest * 10 % modulus;
  }
  return rest == 0;
}

std::string Number::canonical() const {
  return (is_negative_ ? "-0" : "0") + digits_ + 'e' + std::to_string(exponent_);
}

std::strong_ordering Number::operator<=>(const Number& other) const {
  if (sign() != other.sign()) {
    return sign() <=> other.sign();
  }
  // The place of the first digit decides, and then the digits.
  const auto size_of = [](const Number& one) {
    return std::pair(std::ssize(one.digits_) + one.exponent_, std::string_view(one.digits_));
  };
  return is_negative_ ? size_of(other) <=> size_of(*this) : size_of(*this) <=> size_of(other);
}

}  // namespace sluice::validation
