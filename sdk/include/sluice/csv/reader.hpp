// The one reader of CSV, behind the format csv, the import and the csv binding. Link Sluice::csv.
#pragma once

#include <deque>
#include <sluice/csv/dialect.hpp>
#include <sluice/payload/stream.hpp>

namespace sluice::csv {

/// Reads CSV of any size, as people save it, one record at a time.
class CsvReader {
 public:
  CsvReader(CsvSettings settings, Fields declared) : settings_(std::move(settings)), declared_(std::move(declared)) {}

  /// Tells of the columns' names once, unless the text is empty, and then of each record, which may have a `fault`.
  /// Invalid if the text as a whole cannot be read.
  void read(const payload::Feed& bytes, const std::function<void(const Cells&)>& take_names,
            const std::function<void(const CsvRow&)>& visit);

  /// For the history: which lines were neither the header nor records. It is empty if there is nothing to tell.
  std::string remark() const;

  // These are for the visitor.

  const Cells& header() const { return header_; }
  char delimiter() const { return dialect_.delimiter; }

 private:
  /// Lines that follow each other, and were skipped for one reason.
  struct Skipped {
    std::uint64_t first;
    std::uint64_t last;
    std::string_view reason;
  };

  void begin(bool whole);
  void take(CsvRow& row);
  void take_header(const CsvRow& row);
  void name_columns(const CsvRow& first_record);
  void take_record(const CsvRow& row);
  bool repeats_header(const CsvRow& row) const;
  void skip(const Skipped& lines);

  CsvSettings settings_;
  Fields declared_;
  const std::function<void(const Cells&)>* take_names_ = nullptr;
  const std::function<void(const CsvRow&)>* visit_ = nullptr;
  std::string sample_;
  CsvDialect dialect_;
  std::optional<RowParser> parser_;
  Cells header_;
  Cells sorted_names_;
  bool has_names_ = false;
  bool is_reject_file_ = false;
  std::uint32_t skipped_after_header_ = 0;
  std::deque<CsvRow> last_rows_;  // Held back, in case the text ends with them.
  std::vector<Skipped> skipped_;
  std::uint64_t unlisted_ = 0;
};

}  // namespace sluice::csv
