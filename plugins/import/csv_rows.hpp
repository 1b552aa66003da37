// Rows of delimited text, read and written.
#pragma once

#include <csv.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace sluice::importing {

using Cells = std::vector<std::string>;

struct CsvRow {
  std::uint64_t line = 0;  ///< Where it begins.
  Cells cells{};
  std::string raw{};
  std::string fault{};  ///< Why it cannot be split. Its only cell is then its whole text.
};

struct CsvDialect {
  char delimiter = ',';
  bool trim = false;
  std::uint64_t header_line = 1;
};

/// Splits UTF-8 text into rows, from the header's line on, and leaves out the blank ones.
/// A fault that puts the end of a row in doubt is invalid.
class RowParser {
 public:
  RowParser(const CsvDialect& dialect, std::function<void(CsvRow&)> visit);
  RowParser(const RowParser&) = delete;
  RowParser& operator=(const RowParser&) = delete;
  ~RowParser() { csv_free(&parser_); }

  void feed(std::string_view text);
  void finish();

 private:
  static void on_cell(void* bytes, std::size_t size, void* self);
  static void on_row_end(int letter, void* self);
  void take(std::string_view text, bool ends_line);
  void parse(std::string_view text);
  void end_row();

  csv_parser parser_{};
  std::function<void(CsvRow&)> visit_;
  std::uint64_t first_line_;
  std::uint64_t line_ = 1;
  CsvRow row_;
  bool in_row_ = false;
  bool row_ended_ = false;
  bool after_return_ = false;
};

/// One row with its line end. A text that a spreadsheet would take for a formula gets an apostrophe before it.
std::string csv_line(const Cells& cells, char delimiter);

/// Takes that apostrophe away again.
void remove_formula_guard(std::string& cell);

}  // namespace sluice::importing
