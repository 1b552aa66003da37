#include "rounding_check.hpp"

#include <fmt/format.h>

#include "numbers.hpp"

namespace database {
namespace {

/// Reads the options of a COPY, which follow its `stdin`. Nothing if they ask for a format that is not known here.
std::optional<CopyFormat> format_of(const Statement& copy) {
  Tokens all = copy.tokens();
  auto token = all.next();
  while (!token.empty() && !is_one_of(token, {"stdin"})) {
    token = all.next();
  }
  bool csv = false;
  std::optional<char> delimiter;
  for (; !token.empty(); token = all.next()) {
    if (is_one_of(token, {"binary", "'binary'", "quote", "escape", "where"})) {
      return std::nullopt;
    }
    csv = csv || is_one_of(token, {"csv", "'csv'"});
    if (is_one_of(token, {"delimiter"})) {
      auto value = all.next();
      if (is_one_of(value, {"as"})) {
        value = all.next();
      }
      if (value.size() != 3 && !is_one_of(value, {"E'\\t'"})) {
        return std::nullopt;
      }
      delimiter = value.size() == 3 ? value[1] : '\t';
    }
  }
  return CopyFormat{csv, delimiter.value_or(csv ? ',' : '\t')};
}

}  // namespace

const TableColumn* find_column(const std::vector<TableColumn>& columns, const WrittenValue& place, Dialect dialect) {
  if (place.column.empty()) {
    // PostgreSQL fills the first columns from a short row. Others leave out columns of their own choice.
    const bool in_order = place.width == columns.size() || dialect == Dialect::postgres;
    return in_order && place.position < columns.size() ? &columns[place.position] : nullptr;
  }
  auto found = std::ranges::find(columns, place.column, &TableColumn::name);
  if (found == columns.end()) {
    found = std::ranges::find_if(columns, [&](const auto& one) { return sluice::same_name(one.name, place.column); });
  }
  return found != columns.end() ? &*found : nullptr;
}

RoundingCheck::RoundingCheck(Transaction& transaction, const Statement& statement, std::string_view label)
    : transaction_(transaction), dialect_(statement.dialect()), values_(written_values(statement, might_be_rounded)) {
  if (!statement.copies_in()) {
    for (const WrittenValue& value : values_) {
      check(value, value.number, label);
    }
  } else if (const auto format = format_of(statement); !format) {
    values_.clear();
  } else {
    format_ = *format;
    // No query can be sent among the rows.
    const WrittenValue first = values_.front();
    const auto& columns = transaction_.columns_of(first.table);
    if (first.column.empty()) {
      values_.clear();
      for (const TableColumn& column : columns) {
        values_.push_back({.table = first.table, .column = column.name});
      }
    }
  }
}

void RoundingCheck::check_row(Row values, std::string_view label) const {
  for (const WrittenValue& place : values_) {
    if (place.placeholder && *place.placeholder < values.size()) {
      check(place, values[*place.placeholder].value, label);
    }
  }
}

std::size_t RoundingCheck::end_of_field(std::string_view lines) {
  for (std::size_t place = 0; place < lines.size(); ++place) {
    const char letter = lines[place];
    if (format_.csv && letter == '"') {
      in_quotes_ = !in_quotes_;
    } else if (!format_.csv && letter == '\\') {
      ++place;
    } else if (!in_quotes_ && (letter == format_.delimiter || letter == '\n' || letter == '\r')) {
      return place;
    }
  }
  return lines.size();
}

void RoundingCheck::check_lines(std::string_view lines, std::string_view label) {
  while (!lines.empty() && !values_.empty()) {
    const std::size_t end = end_of_field(lines);
    std::string_view field = lines.substr(0, end);
    if (field.size() > 2 && field.front() == '"' && field.back() == '"') {
      field = field.substr(1, field.size() - 2);
    }
    if (field_ < values_.size()) {
      check(values_[field_], field, label);
    }
    if (end == lines.size()) {
      return;
    }
    field_ = lines[end] == format_.delimiter ? field_ + 1 : 0;
    lines.remove_prefix(end + 1);
  }
}

void RoundingCheck::check(const WrittenValue& place, std::string_view text, std::string_view label) const {
  if (!might_be_rounded(text)) {
    return;
  }
  const TableColumn* column = find_column(transaction_.columns_of(place.table), place, dialect_);
  if (column != nullptr && !holds_exactly(dialect_, column->type, text, place.quoted)) {
    const bool sqlite = dialect_ == Dialect::sqlite;
    throw sluice::invalid(
        fmt::format("{}: the column {} of {}, of the type {}, would round {}; {}, or write ROUND(...)", label,
                    sluice::in_quotes(column->name), place.table, sluice::in_quotes(column->type), text.substr(0, 100),
                    sqlite ? "keep it in quotes in a TEXT column" : "widen the column"));
  }
}

}  // namespace database
