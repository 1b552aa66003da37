// Numbers as people type them, such as 1.234,50 or (1,234.50).
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace sluice::lua {

/// Whether the text, as 1.234 does, means one number if its mark is a decimal point, and another if it parts thousands.
bool is_ambiguous_number(std::string_view text);

/// The number as JSON writes it, or none. `point` is '.' or ','; without it, the text must not be ambiguous.
std::optional<std::string> read_typed_number(std::string_view text, std::optional<char> point);

}  // namespace sluice::lua
