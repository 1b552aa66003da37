// How the name of a column becomes that of an XML element.
#pragma once

#include <cstdint>
#include <string>

namespace sluice::csv {

enum class Symbols : std::uint8_t { dropped, spelled };

/// "Unit Price (€)" gives unit_price, or unit_price_euro. It is empty if nothing is left of the name.
std::string element_name(std::string_view name, Symbols symbols);

/// What is left of a column's name when its letter case and its punctuation are ignored.
std::string column_key(std::string_view name);

}  // namespace sluice::csv
