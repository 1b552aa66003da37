// How a header is compared with the columns that are expected, and a row with its header.
#pragma once

#include <sluice/csv/rows.hpp>

namespace sluice::csv {

/// A column that is expected.
struct Field {
  std::string name;
  bool optional = false;     ///< A file may lack the column.
  bool needs_value = false;  ///< A record in which it is blank is bad.
};

using Fields = std::vector<Field>;

/// The declared fields that a header must have and does not, with commas between them.
std::string missing_fields(const Cells& header, const Fields& declared);

bool has_any_field(const Cells& header, const Fields& declared);

/// The number of cells up to the last one that is not blank.
std::size_t width_of(const Cells& cells);

/// Those cells in lower case and without blanks around them, to compare two headers by.
Cells plain_names(const Cells& cells);
Cells sorted_names(const Cells& cells);

/// Invalid if the row has more values than there are columns, or fewer.
void check_count(const Cells& values, std::size_t columns, bool allow_short_rows);

}  // namespace sluice::csv
