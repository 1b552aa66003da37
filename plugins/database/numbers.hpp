// Whether a column keeps a number as it is. Every database rounds some without a word: 1.239 in a DECIMAL(5,2).
#pragma once

#include "sql_tokens.hpp"

namespace database {

/// Whether it is digits, which may have a sign, a decimal point and an exponent.
bool is_number(std::string_view text);

/// False for what is no number, and for a small whole one, which no usual type rounds.
bool might_be_rounded(std::string_view text);

/// `type` is spelt as the database's catalogue does. `quoted` is false for a number that stands bare in a statement.
/// True also for what is no number, or is out of range, since the database refuses those itself.
bool holds_exactly(Dialect dialect, std::string_view type, std::string_view text, bool quoted);

}  // namespace database
