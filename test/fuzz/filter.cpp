// A filter that is accepted can be evaluated, and its negation says the opposite.
#include "events/filter.hpp"

#include "target.hpp"

FUZZ_TARGET(input) {
  using sluice::HeaderType;
  using sluice::core::Filter;
  static const sluice::Headers headers{{"s", "Price list"},
                                       {"e", ""},
                                       {"i", "-12", HeaderType::int32},
                                       {"d", "1e300", HeaderType::real},
                                       {"b", "true", HeaderType::boolean}};
  Filter filter;
  if (!fuzz::accepts([&] { filter = Filter(input); })) {
    return;
  }
  const bool holds = filter.matches(headers, "a/b");
  REQUIRE(Filter(filter.text()).matches(headers, "a/b") == holds);
  // One more level may be one too many.
  fuzz::accepts([&] { REQUIRE(Filter("(!" + filter.text() + ')').matches(headers, "a/b") != holds); });
}
