#pragma once

#include <sluice/abi/declaration.h>

namespace sluice {

/// What passes between two steps. Declarations combine these with `|`.
enum class Kind : sluice_kind {
  none = SLUICE_KIND_NONE,
  event = SLUICE_KIND_EVENT,
  message = SLUICE_KIND_MESSAGE,
  file = SLUICE_KIND_FILE,
  rows = SLUICE_KIND_ROWS,
  text = SLUICE_KIND_TEXT,
  any = SLUICE_KIND_ANY,
};

constexpr Kind operator|(Kind one, Kind other) {
  return Kind{static_cast<sluice_kind>(one) | static_cast<sluice_kind>(other)};
}

enum class Guarantee : sluice_guarantee {
  exactly_once = SLUICE_EXACTLY_ONCE,
  at_least_once = SLUICE_AT_LEAST_ONCE,
};

}  // namespace sluice
