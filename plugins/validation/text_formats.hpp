// The values of the keyword "format" that can be checked.
#pragma once

#include <string_view>

namespace sluice::validation {

struct TextFormat {
  std::string_view name;
  std::string_view described;  ///< Such as "a date such as 2026-12-31".
  bool (*fits)(std::string_view text);
};

/// Null if there is none of that name.
const TextFormat* find_text_format(std::string_view name);

}  // namespace sluice::validation
