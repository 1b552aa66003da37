// Two numbers of a JSON list compare as their doubles do, wherever those differ.
#include <sluice/payload/json.hpp>

#include "target.hpp"
#include "validation/number.hpp"

FUZZ_TARGET(input) {
  using sluice::payload::Json;
  using sluice::validation::Number;
  fuzz::accepts([&] {
    const Json list = Json::parse(input);
    if (list.items.size() != 2 || !list.items[0].is(Json::Type::number) || !list.items[1].is(Json::Type::number)) {
      return;
    }
    const Number one(list.items[0].text);
    const Number other(list.items[1].text);
    const auto rounded = [&](std::size_t place) { return std::strtod(list.items[place].text.c_str(), nullptr); };
    REQUIRE(rounded(0) == rounded(1) || (one < other) == (rounded(0) < rounded(1)));
    REQUIRE(std::is_eq(one <=> other) == (one.canonical() == other.canonical()));
    if (other.can_divide()) {
      REQUIRE(other.is_multiple_of(other));
      REQUIRE(!one.is_multiple_of(other) || !one.is_positive() || one >= other);
    }
  });
}
