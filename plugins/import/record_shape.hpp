// How a flat row becomes <record><sku>00123</sku>…</record>.
#pragma once

#include <sluice/csv/columns.hpp>
#include <span>

namespace sluice::importing {

/// What a value from a database stands for.
enum class ValueForm : std::uint8_t { text, nil, base64 };

class RecordShape {
 public:
  /// Invalid if a declared field is missing, or two columns have one name.
  RecordShape(const csv::Cells& header, const csv::Fields& declared, bool allow_short_rows);

  /// Invalid for a bad record. `forms` has one for each value, or none if all are text.
  std::string to_xml(const csv::Cells& values, std::span<const ValueForm> forms = {}) const;
  std::string to_xml(const csv::CsvRow& row) const;

 private:
  struct Column {
    std::size_t place;
    std::string element;
    bool named = true;
    bool needs_value = false;
  };

  std::vector<Column> columns_;  // The declared ones first, in their order.
  bool allow_short_rows_;
};

}  // namespace sluice::importing
