// Any text is some ContentType, and is the same one after it has been written.
#include <sluice/content_type.hpp>

#include "target.hpp"

FUZZ_TARGET(input) {
  const auto type = sluice::ContentType::parse(input);
  const auto again = sluice::ContentType::parse(type.text());
  REQUIRE(again.media == type.media && again.options.size() == type.options.size());
  for (const sluice::Header& option : type.options) {
    REQUIRE(again.option(option.name) == option.value);
  }
}
