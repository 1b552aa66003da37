#pragma once

#include "transaction.hpp"
#include "written_values.hpp"

namespace database {

/// The column that a value goes to. Null if that cannot be told.
const TableColumn* find_column(const std::vector<TableColumn>& columns, const WrittenValue& place, Dialect dialect);

/// How the rows of a COPY are written.
struct CopyFormat {
  bool csv = false;
  char delimiter = '\t';
};

/// Refuses a number of one statement that its column would round. It asks for a table's columns only when a value
/// calls for that.
class RoundingCheck {
 public:
  /// Checks the numbers in the statement's own text.
  RoundingCheck(Transaction& transaction, const Statement& statement, std::string_view label);

  void check_row(Row values, std::string_view label) const;
  /// For the rows that follow a COPY.
  void check_lines(std::string_view lines, std::string_view label);

 private:
  std::size_t end_of_field(std::string_view lines);
  void check(const WrittenValue& place, std::string_view text, std::string_view label) const;

  Transaction& transaction_;
  Dialect dialect_;
  std::vector<WrittenValue> values_;
  CopyFormat format_;
  // Where the last lines of a COPY ended, since a field in quotes can go on in the next.
  std::size_t field_ = 0;
  bool in_quotes_ = false;
};

}  // namespace database
