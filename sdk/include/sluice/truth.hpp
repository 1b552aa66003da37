#pragma once

#include <optional>
#include <sluice/text.hpp>

namespace sluice {

/// A boolean as a parameter spells it: TRUE, ON or YES; FALSE, OFF or NO. None for any other text.
inline std::optional<bool> to_truth(std::string_view text) {
  const std::string word = lower(trim(text));
  if (word == "true" || word == "on" || word == "yes") {
    return true;
  }
  if (word == "false" || word == "off" || word == "no") {
    return false;
  }
  return std::nullopt;
}

}  // namespace sluice
