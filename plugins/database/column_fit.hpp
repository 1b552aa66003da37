// Each database changes some values without a word. PostgreSQL reads 01.02.2026 as the second of January, and drops the
// time that a DATE is given. MariaDB drops fractions of a second. SQLite keeps "1,50" as a text in a column of numbers.
#pragma once

#include "connection.hpp"

namespace database {

/// Spells a value as the database needs it for this column. Invalid if the column would not keep it as it is.
void fit_to_column(Value& value, const TableColumn& column, Dialect dialect);

/// For SQLite, where a number that is bound as its digits would be a text, and so greater than any number.
/// Invalid if a floating-point number cannot hold it.
void make_real(Value& value);

/// Spells a value as the database needs it anywhere.
void fit_to_dialect(Value& value, Dialect dialect);

/// Whether a list or a record may be stored in it, as JSON.
bool holds_json(const TableColumn& column, Dialect dialect);

}  // namespace database
