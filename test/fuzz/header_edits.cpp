// A header operation that is accepted has its effect.
#include "messaging/header_edits.hpp"

#include "target.hpp"

FUZZ_TARGET(input) {
  using messaging::HeaderEdits;
  sluice::Headers headers{{"s", "<n>"}, {"n", "9223372036854775807"}, {"e", ""}};
  fuzz::accepts([&] {
    const auto changes = HeaderEdits({{1, std::string(input)}}).evaluate(headers);
    REQUIRE(changes.size() == 1);
    HeaderEdits::apply(changes, headers);
    const auto& [operation, header] = changes.front();
    REQUIRE((headers.find(header.name) == nullptr) == (operation == HeaderEdits::Operation::remove));
  });
}
