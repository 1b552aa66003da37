#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace sluice::core {

/// One spelling for all that mean the same: no blanks, the keys in order, and strings escaped in one way. A number
/// keeps its digits, so 1.10 is not 1.1. JSON Lines stays one value a line. None if it is not JSON.
std::optional<std::string> plain_json(std::string_view text);

}  // namespace sluice::core
