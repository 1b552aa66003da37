#pragma once

#include <sluice/payload/schema.hpp>

#include "delivery.hpp"

namespace sluice::importing {

/// Sorts the records of one input into the good and the bad. None of them goes anywhere unless the run commits.
class Intake {
 public:
  struct Settings {
    std::uint32_t batch_size = 1000;
    std::filesystem::path reject_folder{};  ///< Without one, a bad record makes the whole input invalid.
  };

  /// `unit` is what the places of records are called, such as "line".
  Intake(Run& run, Route route, const Settings& settings, std::string_view unit);

  const Route& route() const { return route_; }

  /// Takes the XML that `make` gives. If that is invalid, the record is bad, and this gives the reason to note in the
  /// reject file.
  std::optional<std::string> add(std::uint64_t place, const std::function<std::string()>& make);

  /// For `make`: checks a record against the service's schema, if it has one.
  void validate(const payload::XmlDocument& record, bool with_lines = false) const;
  std::string validated(std::string xml) const;

  /// Adds a flat record to the reject file.
  void reject_row(const csv::Cells& header, csv::Cells cells, const std::string& reason, char delimiter);
  Body& rejects() { return rejects_; }

  /// What the reject file holds.
  enum class Format : std::uint8_t { csv, xml };

  /// Stages the good records, and the reject file.
  void finish(Format format);
  /// A file without a record may be a quiet day or a failed export, and only its sender can tell which.
  void report_if_empty();

 private:
  void check_reject_folder() const;
  std::filesystem::path free_reject_path(Format format);

  Run& run_;
  Route route_;
  const Settings& settings_;
  std::string_view unit_;
  std::shared_ptr<const payload::Schema> schema_;
  Spool spool_;
  Body rejects_;
  char delimiter_ = ',';
  std::uint64_t bad_ = 0;
  std::string first_reasons_;
};

}  // namespace sluice::importing
