#include <fmt/format.h>

#include <sluice/csv/rows.hpp>
#include <sluice/payload/charset.hpp>
#include <sluice/text.hpp>
#include <utility>

namespace sluice::csv {
namespace {

constexpr std::size_t longest_row = std::size_t{1} << 20U;
constexpr std::size_t most_cells = 16'384;
constexpr char end_mark = '\x1A';
constexpr unsigned char strict_options = CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL;

Error row_fault(const CsvRow& row, const std::string& reason) {
  return invalid(fmt::format("line {}: {}", row.line, reason));
}

/// True also behind blanks, which a spreadsheet may trim, and behind apostrophes, so that guarding can be undone.
bool starts_like_formula(std::string_view text) {
  const auto first = text.find_first_not_of("' \n");
  return first != std::string_view::npos && std::string_view("=+-@\t\r").find(text[first]) != std::string_view::npos;
}

bool is_signed_number(std::string_view text) {
  return text.size() > 1 && (text.front() == '-' || text.front() == '+') &&
         text.find_first_not_of("0123456789.,", 1) == std::string_view::npos;
}

void append_value(std::string& line, const std::string& text, char delimiter, Quoting quoting) {
  if (quoting == Quoting::none) {
    if (text.find_first_of(std::string("\r\n") + delimiter) != std::string::npos) {
      throw invalid(in_quotes(text.substr(0, 100)) + " has the delimiter or a line end, and Quoting is NONE");
    }
    line += text;
    return;
  }
  // A reader may be set to another delimiter than ours.
  const bool is_plain = text.find_first_of("\"\r\n,;\t|") == std::string::npos &&
                        text.find(delimiter) == std::string::npos && trim(text).size() == text.size();
  if (quoting == Quoting::backslash) {
    line += is_plain ? Escapes::written(text) : '"' + Escapes::written(text) + '"';
  } else if (is_plain) {
    line += text;
  } else {
    const auto start = line.size();
    line.resize(start + 2 * text.size() + 2);
    line.resize(start + csv_write(&line[start], line.size() - start, text.data(), text.size()));
  }
}

}  // namespace

RowParser::RowParser(const CsvDialect& dialect, std::function<void(CsvRow&)> visit)
    : visit_(std::move(visit)), first_line_(dialect.first_line), keeps_quoted_blanks_(dialect.keeps_quoted_blanks) {
  csv_init(&parser_, strict_options);
  csv_set_delim(&parser_, static_cast<unsigned char>(dialect.delimiter));
  csv_set_blk_size(&parser_, std::size_t{16} << 10U);
  if (dialect.quoting == Quoting::none) {
    // UTF-8 never has this byte.
    csv_set_quote(&parser_, 0xFF);
  } else if (dialect.quoting == Quoting::backslash) {
    escapes_.emplace(dialect.delimiter);
  }
  if (!dialect.trim) {
    csv_set_space_func(&parser_, [](unsigned char /*letter*/) { return 0; });
  }
}

void RowParser::on_cell(void* bytes, std::size_t size, void* self) {
  auto& parser = *static_cast<RowParser*>(self);
  std::string& cell = parser.row_.cells.emplace_back(static_cast<const char*>(bytes), size);
  if (parser.escapes_) {
    parser.escapes_->restore(cell);
  }
}

void RowParser::on_row_end(int /*letter*/, void* self) { static_cast<RowParser*>(self)->row_ended_ = true; }

// Old tills end a file with Ctrl-Z, which is no part of its last value.
void RowParser::feed(std::string_view text) {
  const std::size_t length = text.find_last_not_of(end_mark) + 1;
  if (length > 0) {
    feed_lines(std::string(std::exchange(end_marks_, 0), end_mark));
    feed_lines(text.substr(0, length));
  }
  end_marks_ = std::min(end_marks_ + text.size() - length, longest_row);
}

// libcsv counts no lines, so it is given one at a time.
void RowParser::feed_lines(std::string_view text) {
  while (!text.empty()) {
    const auto* end = std::ranges::find_if(text, [](char letter) { return letter == '\n' || letter == '\r'; });
    const bool ends_line = end != text.end();
    const std::string_view part(text.begin(), ends_line ? end + 1 : end);
    text.remove_prefix(part.size());
    const bool completes_line_end = std::exchange(after_return_, part.back() == '\r') && part == "\n";
    if (completes_line_end ? in_row_ : line_ >= first_line_) {
      take(part, ends_line);
    }
    line_ += ends_line && !completes_line_end ? 1 : 0;
  }
}

void RowParser::take(std::string_view text, bool ends_line) {
  if (!std::exchange(in_row_, true)) {
    row_.line = line_;
    // Files that were joined keep their byte-order marks.
    text.remove_prefix(text.starts_with(payload::utf8_mark) ? payload::utf8_mark.size() : 0);
  }
  if (row_.raw.append(text).size() > longest_row) {
    throw row_fault(row_, "the record is longer than 1 MiB; is a quote not closed?");
  }
  row_.last_line = text == "\n" && row_.raw.ends_with("\r\n") ? row_.last_line : line_;
  if (row_.fault.empty() && escapes_) {
    parse(escapes_->hide(text));
  } else if (row_.fault.empty()) {
    parse(text);
  }
  if (row_.cells.size() > most_cells) {
    throw row_fault(row_, fmt::format("the record has more than {} fields", most_cells));
  }
  if (row_.fault.empty() ? row_ended_ : ends_line) {
    end_row();
  }
}

void RowParser::parse(std::string_view text) {
  while (true) {
    text.remove_prefix(csv_parse(&parser_, text.data(), text.size(), on_cell, on_row_end, this));
    if (text.empty()) {
      return;
    }
    if (csv_error(&parser_) != CSV_EPARSE) {
      throw std::bad_alloc();
    }
    const std::string_view so_far(reinterpret_cast<const char*>(parser_.entry_buf), parser_.entry_pos);
    if (parser_.quoted != 0 || trim(so_far).empty()) {
      break;
    }
    // A quote inside a plain value, as in 5" nails, is just a character.
    csv_set_opts(&parser_, CSV_REPALL_NL);
    text.remove_prefix(csv_parse(&parser_, text.data(), 1, on_cell, on_row_end, this));
    csv_set_opts(&parser_, strict_options);
  }
  if (row_.line != line_) {
    throw row_fault(
        row_,
        fmt::format(
            "a quote opens here, and text follows the one on line {} that would close it; correct it, or set Quoting",
            line_));
  }
  const bool after_backslash = parser_.entry_pos > 1 && parser_.entry_buf[parser_.entry_pos - 2] == '\\';
  row_.fault = (parser_.quoted == 0 || text.front() == ' ') && !after_backslash
                   ? "a blank stands outside the quotes of a value; remove it, or set TrimSpaces to TRUE"
                   : "text follows a closing quote; inside a quoted value, write a quote twice, or set Quoting";
  csv_fini(&parser_, nullptr, nullptr, nullptr);
}

void RowParser::finish() {
  if (!in_row_) {
    return;
  }
  if (escapes_ && escapes_->is_open()) {
    throw row_fault(row_, "the text ends with a backslash; is the file cut short?");
  }
  if (row_.fault.empty() && csv_fini(&parser_, on_cell, on_row_end, this) != 0) {
    throw row_fault(row_, "a quote opens here and is never closed; is the file cut short? If not, set Quoting");
  }
  end_row();
}

void RowParser::end_row() {
  if (!row_.fault.empty()) {
    row_.cells = {row_.raw.substr(0, row_.raw.find_first_of("\r\n"))};
  }
  // Files that were joined keep their Ctrl-Z.
  const auto is_blank = [](const std::string& cell) { return trim(cell).empty() || cell == "\x1A"; };
  if (!std::ranges::all_of(row_.cells, is_blank) || (keeps_quoted_blanks_ && row_.raw.find('"') != std::string::npos)) {
    visit_(row_);
  }
  row_.cells.clear();
  row_.raw.clear();
  row_.fault.clear();
  in_row_ = row_ended_ = false;
}

bool is_like_formula(std::string_view text) { return starts_like_formula(text) && !is_signed_number(text); }

std::string csv_row(const Cells& cells, char delimiter, Quoting quoting) {
  // A reader skips a row that has nothing but delimiters, as spreadsheets leave them.
  const bool is_blank = std::ranges::all_of(cells, &std::string::empty);
  std::string row = is_blank && quoting != Quoting::none ? "\"\"" : "";
  for (const std::string& cell : cells) {
    row.append(&cell == &cells.front() ? 0 : 1, delimiter);
    append_value(row, cell, delimiter, quoting);
  }
  if (row.empty()) {
    throw invalid("a record of one empty value would be a blank line, since Quoting is NONE");
  }
  return row;
}

std::string csv_line(Cells cells, char delimiter, Quoting quoting) {
  for (std::string& cell : cells) {
    cell.insert(0, is_like_formula(cell) ? 1 : 0, '\'');
  }
  return csv_row(cells, delimiter, quoting) + "\r\n";
}

void remove_formula_guard(std::string& cell) {
  if (cell.starts_with('\'') && starts_like_formula(cell)) {
    cell.erase(0, 1);
  }
}

}  // namespace sluice::csv
