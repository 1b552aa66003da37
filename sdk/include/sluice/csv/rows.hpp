// Rows of delimited text, read and written.
#pragma once

#include <csv.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <sluice/csv/escapes.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace sluice::csv {

using Cells = std::vector<std::string>;

struct CsvRow {
  std::uint64_t line = 0;  ///< Where it begins.
  std::uint64_t last_line = 0;
  Cells cells{};
  std::string raw{};
  std::string fault{};  ///< Why it cannot be split. Its only cell is then its whole text.
};

/// How a quote is written inside a quoted value. With `none`, no value is quoted.
enum class Quoting : std::uint8_t { doubled, backslash, none };

struct CsvDialect {
  char delimiter = ',';
  Quoting quoting = Quoting::doubled;
  bool trim = false;
  std::uint64_t first_line = 1;  ///< That of the header, or else of the first record.
  bool has_header = true;
  bool header_is_inferred = false;   ///< No setting, declared field or sure name marks the header.
  bool keeps_quoted_blanks = false;  ///< A row such as "","" is not blank.
  std::uint64_t line_of_units = 0;   ///< That of a first record which may be a second row of the header, or 0.
};

/// Splits UTF-8 text into rows, from the dialect's first line on, and leaves out the blank ones.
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
  void feed_lines(std::string_view text);
  void take(std::string_view text, bool ends_line);
  void parse(std::string_view text);
  void end_row();

  csv_parser parser_{};
  std::function<void(CsvRow&)> visit_;
  std::optional<Escapes> escapes_;
  std::uint64_t first_line_;
  bool keeps_quoted_blanks_;
  std::uint64_t line_ = 1;
  CsvRow row_;
  bool in_row_ = false;
  bool row_ended_ = false;
  bool after_return_ = false;
  std::size_t end_marks_ = 0;  // How many Ctrl-Z the text so far ends with. They are held back.
};

/// One row without its line end. Invalid if a value needs quotes and the quoting is `none`.
std::string csv_row(const Cells& cells, char delimiter, Quoting quoting);

/// True if a spreadsheet would take the text for a formula. A signed number such as -1,50 is none.
bool is_like_formula(std::string_view text);

/// One row with CRLF, in which each such text has an apostrophe before it.
std::string csv_line(Cells cells, char delimiter, Quoting quoting = Quoting::doubled);

/// Takes that apostrophe away again.
void remove_formula_guard(std::string& cell);

}  // namespace sluice::csv
