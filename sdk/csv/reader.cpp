#include <fmt/format.h>

#include <sluice/csv/reader.hpp>
#include <sluice/payload/charset.hpp>
#include <utility>

#include "evidence.hpp"

namespace sluice::csv {

void CsvReader::read(const payload::Feed& bytes, const std::function<void(const Cells&)>& take_names,
                     const std::function<void(const CsvRow&)>& visit) {
  // A record of the greatest length still fits below a header.
  constexpr std::size_t sample_size = std::size_t{1280} << 10U;
  settings_.check_csv();
  take_names_ = &take_names;
  visit_ = &visit;
  const auto choose_charset = [&](std::string_view head) {
    if (head.starts_with("PK\x03\x04") || head.starts_with("\xD0\xCF\x11\xE0")) {
      throw invalid("this is a workbook or an archive, and no text; save it as CSV");
    }
    return settings_.encoding;
  };
  payload::decode_text(bytes, choose_charset, "set Encoding, such as windows-1252", [&](std::string_view text) {
    if (parser_) {
      parser_->feed(text);
    } else if (sample_.append(text).size() >= sample_size) {
      begin(false);
    }
  });
  if (!parser_) {
    begin(true);
  }
  parser_->finish();
  if (!has_names_ && settings_.header_line > 1U && !trim(sample_).empty()) {
    throw invalid(fmt::format("HeaderLine is {}, and the text ends before that", dialect_.first_line));
  }
  for (CsvRow& row : last_rows_) {
    if (settings_.skip_last_rows) {
      skip({row.line, row.last_line, "SkipLastRows"});
    } else {
      row.fault = "it could be a row of totals; set SkipLastRows to 1, or to 0 if it is a record";
      visit(row);
    }
  }
}

void CsvReader::begin(bool whole) {
  if (std::string_view(sample_).substr(0, 4).find('\0') != std::string_view::npos) {
    throw invalid("the text begins with zero bytes; if it is UTF-16, set Encoding to UTF-16LE or UTF-16BE");
  }
  if (const auto own = reject_file_dialect(sample_, settings_); own && !settings_.is_for_steps) {
    is_reject_file_ = true;
    dialect_ = *own;
    settings_.quoting = Quoting::doubled;
    settings_.skip_after_header = settings_.skip_last_rows = 0;
  } else {
    dialect_ = find_dialect(sample_, whole, settings_, declared_);
  }
  if (dialect_.first_line > 1) {
    skip({1, dialect_.first_line - 1, dialect_.has_header ? "above the header" : "above the first record"});
  }
  parser_.emplace(dialect_, [this](CsvRow& row) { take(row); });
  parser_->feed(sample_);
}

void CsvReader::take(CsvRow& row) {
  if (!has_names_ && dialect_.has_header && !settings_.is_for_steps) {
    is_reject_file_ = row.cells.front() == reject_column;
  }
  if (is_reject_file_ && row.fault.empty()) {
    row.cells.erase(row.cells.begin());
    std::ranges::for_each(row.cells, remove_formula_guard);
  }
  if (!has_names_ && dialect_.has_header) {
    take_header(row);
    return;
  }
  if (!has_names_) {
    name_columns(row);
  }
  if (row.line == dialect_.line_of_units && row.fault.empty()) {
    row.fault = "it could be a row of units; set SkipAfterHeader to 1, or to 0 if it is a record";
  }
  if (skipped_after_header_ < settings_.skip_after_header.value_or(0)) {
    ++skipped_after_header_;
    skip({row.line, row.last_line, "SkipAfterHeader"});
  } else if (repeats_header(row)) {
    // The file that was joined on has its own row of units too.
    skipped_after_header_ = 0;
    skip({row.line, row.last_line, "the header again"});
  } else if (width_of(row.cells) > 0 || dialect_.keeps_quoted_blanks) {
    take_record(row);
  }
}

void CsvReader::take_header(const CsvRow& row) {
  header_ = row.cells;
  sorted_names_ = sorted_names(header_);
  payload::concerning(fmt::format("the header on line {}", row.line), [&] {
    if (!row.fault.empty()) {
      throw invalid(row.fault);
    }
    if (const std::string missing = missing_fields(header_, declared_);
        !missing.empty() && !has_any_field(header_, declared_)) {
      throw invalid("there is no column for " + missing + "; if the file has no header, set HasHeader to FALSE");
    }
    has_names_ = true;
    (*take_names_)(header_);
  });
}

/// Without a header, the columns are the declared fields in their order, or else have numbers.
void CsvReader::name_columns(const CsvRow& first_record) {
  const std::size_t count = first_record.cells.size();
  if (declared_.empty() && !first_record.fault.empty()) {
    throw invalid(fmt::format("line {}: {}", first_record.line, first_record.fault));
  }
  for (const Field& field : declared_) {
    header_.push_back(field.name);
  }
  while (header_.size() > count && first_record.fault.empty() && declared_[header_.size() - 1].optional) {
    header_.pop_back();
  }
  while (declared_.empty() && header_.size() < count) {
    header_.push_back(fmt::format("column_{}", header_.size() + 1));
  }
  has_names_ = true;
  (*take_names_)(header_);
}

void CsvReader::take_record(const CsvRow& row) {
  if (!settings_.quoting && is_like_joined_records(row, dialect_.delimiter)) {
    throw invalid(fmt::format(
        "lines {}-{} could be one record with a value in quotes, or several with stray quotes; set Quoting to DOUBLED "
        "or to NONE",
        row.line, row.last_line));
  }
  // Totals end a file, so a row that only looks like them is a record once another follows it.
  const std::size_t held = settings_.skip_last_rows.value_or(is_like_totals(row) ? 1 : 0);
  while (!last_rows_.empty() && last_rows_.size() >= held) {
    (*visit_)(last_rows_.front());
    last_rows_.pop_front();
  }
  if (held > 0) {
    last_rows_.push_back(row);
  } else {
    (*visit_)(row);
  }
}

void CsvReader::skip(const Skipped& lines) {
  constexpr std::size_t most_listed = 20;
  if (!skipped_.empty() && skipped_.back().reason == lines.reason && skipped_.back().last + 1 == lines.first) {
    skipped_.back().last = lines.last;
  } else if (skipped_.size() < most_listed || lines.reason == "SkipLastRows") {
    skipped_.push_back(lines);
  } else {
    ++unlisted_;
  }
}

std::string CsvReader::remark() const {
  std::string text = dialect_.has_header || settings_.has_header ? "" : "no header, so read in the order of Fields";
  if (dialect_.header_is_inferred) {
    text = fmt::format("took line {} for the header", dialect_.first_line);
  }
  const char* opening = text.empty() ? "skipped " : "; skipped ";
  for (const Skipped& lines : skipped_) {
    text += std::exchange(opening, ", ");
    text += lines.first == lines.last ? fmt::format("line {}", lines.first)
                                      : fmt::format("lines {}-{}", lines.first, lines.last);
    text += fmt::format(" ({})", lines.reason);
  }
  return unlisted_ == 0 ? text : fmt::format("{}, and {} more rows of repeated headers", text, unlisted_);
}

/// Files that were joined repeat their header.
bool CsvReader::repeats_header(const CsvRow& row) const {
  const std::size_t width = sorted_names_.size();
  if (width < 2 || width_of(row.cells) != width ||
      !std::ranges::binary_search(sorted_names_, lower(trim(row.cells[width - 1])))) {
    return false;
  }
  if (plain_names(row.cells) == plain_names(header_)) {
    return true;
  }
  if (sorted_names(row.cells) == sorted_names_) {
    throw invalid(fmt::format(
        "line {} has the columns of the header in another order; if files were joined, import them one by one",
        row.line));
  }
  return false;
}

}  // namespace sluice::csv
