#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <sluice/csv/column_names.hpp>
#include <sluice/csv/columns.hpp>
#include <sluice/error.hpp>
#include <sluice/text.hpp>
#include <span>

namespace sluice::csv {
namespace {

/// A header's "Discount %" is the field Discount, and also the field DiscountPercent.
std::set<std::string> keys_in(const Cells& header) {
  std::set<std::string> keys;
  for (const std::string& name : header) {
    keys.insert(column_key(name));
    keys.insert(column_key(element_name(name, Symbols::spelled)));
  }
  return keys;
}

}  // namespace

Cells plain_names(const Cells& cells) {
  Cells names;
  for (const std::string& cell : std::span(cells).first(width_of(cells))) {
    names.push_back(lower(trim(cell)));
  }
  return names;
}

Cells sorted_names(const Cells& cells) {
  Cells names = plain_names(cells);
  std::ranges::sort(names);
  return names;
}

std::size_t width_of(const Cells& cells) {
  std::size_t width = cells.size();
  while (width > 0 && trim(cells[width - 1]).empty()) {
    --width;
  }
  return width;
}

std::string missing_fields(const Cells& header, const Fields& declared) {
  const std::set<std::string> keys = declared.empty() ? std::set<std::string>() : keys_in(header);
  std::string missing;
  for (const Field& field : declared) {
    if (!field.optional && !keys.contains(column_key(field.name))) {
      missing.append(missing.empty() ? "" : ", ").append(field.name);
    }
  }
  return missing;
}

bool has_any_field(const Cells& header, const Fields& declared) {
  const std::set<std::string> keys = keys_in(header);
  return std::ranges::any_of(declared, [&](const Field& field) { return keys.contains(column_key(field.name)); });
}

void check_count(const Cells& values, std::size_t columns, bool allow_short_rows) {
  const bool too_many = width_of(values) > columns;
  if (too_many || (values.size() < columns && !allow_short_rows)) {
    throw invalid(fmt::format("it has {}{}, and the header has {}{}", values.size(),
                              values.size() == 1 ? " field" : " fields", columns,
                              too_many ? "; put a value that holds the Delimiter in quotes"
                                       : "; if the missing ones are empty, set AllowShortRows to TRUE"));
  }
}

}  // namespace sluice::csv
