// Two lines that are numbers, as a program or a person writes them, keep the laws of arithmetic.
#include <algorithm>

#include "library/typed_numbers.hpp"
#include "runtime/decimal.hpp"
#include "target.hpp"

FUZZ_TARGET(input) {
  using namespace sluice::lua::decimal;
  const std::size_t end = std::min(input.find('\n'), input.size());
  const auto left = from_text(input.substr(0, end));
  const auto right = sluice::lua::read_typed_number(input.substr(end), std::nullopt);
  if (!left || !right) {
    return;
  }
  fuzz::accepts([&] {
    REQUIRE(compare(subtract(add(*left, *right), *right), *left) == 0);
    REQUIRE((compare(subtract(*left, *right), "0") < 0) == (compare(*left, *right) < 0));
    REQUIRE(compare(divide(multiply(*left, *right), *right), *left) == 0);
    REQUIRE(compare(add(multiply(floor_divide(*left, *right), *right), modulo(*left, *right)), *left) == 0);
    const auto whole = to_integer(*left);
    REQUIRE(!whole || std::to_string(*whole) == shortest(*left));
  });
}
