#pragma once

#include <sluice/payload/stream.hpp>

#include "csv_dialect.hpp"

namespace sluice::importing {

/// Reads CSV of any size, as people save it, one record at a time.
class CsvReader {
 public:
  CsvReader(const CsvSettings& settings, Fields declared) : settings_(settings), declared_(std::move(declared)) {}

  /// Invalid if the text as a whole cannot be read.
  void read(const payload::Feed& bytes, const std::function<void(const CsvRow&)>& visit);

  // These are for the visitor.

  /// Invalid for a bad record.
  std::string to_xml(const CsvRow& row) const;
  const Cells& header() const { return header_; }
  char delimiter() const { return dialect_.delimiter; }

 private:
  void begin(bool whole);
  void take(CsvRow& row);
  bool repeats_header(const CsvRow& row) const;

  const CsvSettings& settings_;
  Fields declared_;
  const std::function<void(const CsvRow&)>* visit_ = nullptr;
  std::string sample_;
  CsvDialect dialect_;
  std::optional<RowParser> parser_;
  Cells header_;
  Cells sorted_names_;
  std::optional<RecordShape> shape_;
  bool is_reject_file_ = false;
};

}  // namespace sluice::importing
