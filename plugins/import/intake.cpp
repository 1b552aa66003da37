#include "intake.hpp"

#include <fmt/format.h>

#include <sluice/csv/dialect.hpp>
#include <sluice/payload/charset.hpp>
#include <sluice/payload/file_cache.hpp>
#include <sluice/services/local_files.hpp>
#include <sluice/transfer/confirmation.hpp>

namespace sluice::importing {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t most_reasons = 5;

}  // namespace

Intake::Intake(Run& run, Route route, const Settings& settings, std::string_view unit)
    : run_(run),
      route_(std::move(route)),
      settings_(settings),
      unit_(unit),
      spool_(run, route_, settings.batch_size),
      rejects_(run.new_body()) {
  if (!route_.schema.empty()) {
    schema_ = run.host().shared<payload::FileCache<payload::Schema>>().get(route_.schema);
  }
}

std::optional<std::string> Intake::add(std::uint64_t place, const std::function<std::string()>& make) {
  std::string xml;
  try {
    xml = make();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::invalid) {
      throw;
    }
    const std::string reason = fmt::format("{} {}: {}", unit_, place, error.what());
    if (++bad_ <= most_reasons) {
      first_reasons_ += (bad_ > 1 ? " | " : "") + reason.substr(0, 350);
    }
    if (bad_ > most_reasons && settings_.reject_folder.empty()) {
      throw invalid(first_reasons_ + " | and more");
    }
    return reason;
  }
  spool_.add(place, xml);
  return std::nullopt;
}

void Intake::validate(const payload::XmlDocument& record, bool with_lines) const {
  if (schema_) {
    schema_->validate(record, with_lines);
  }
}

std::string Intake::validated(std::string xml) const {
  if (schema_) {
    validate(payload::XmlDocument(payload::feed_of(xml)));
  }
  return xml;
}

// The reason comes first, where a row with the wrong number of fields cannot displace it. The byte-order mark tells a
// spreadsheet, and our own reader, that the file is UTF-8.
void Intake::reject_row(const csv::Cells& header, csv::Cells cells, const std::string& reason, char delimiter) {
  if (rejects_.size() == 0) {
    delimiter_ = delimiter;
    csv::Cells names = header;
    names.emplace(names.begin(), csv::reject_column);
    rejects_.append(payload::utf8_mark);
    rejects_.append(csv::csv_line(names, delimiter));
  }
  cells.insert(cells.begin(), reason);
  rejects_.append(csv::csv_line(cells, delimiter));
}

void Intake::check_reject_folder() const {
  const auto origin = transfer::Origin::of(run_);
  if (std::error_code absent;
      origin && fs::equivalent(fs::path(origin->file.path).parent_path(), settings_.reject_folder, absent)) {
    throw invalid(first_reasons_ +
                  " | RejectPath is the folder that the file came from, where the rejects would be "
                  "imported again and again; give another");
  }
}

fs::path Intake::free_reject_path(Format format) {
  fs::path name = fs::path(run_.header("SourceName")).filename();
  name = name.empty() || name.native().starts_with('.') ? fs::path(route_.service) : name;
  // The rejects of a query's result "rows.xml", or of "items.dat", are CSV, and should open as that.
  const std::string ending = lower(name.extension().native());
  const bool is_tabbed = delimiter_ == '\t' && (ending == ".tsv" || ending == ".tab");
  if (format == Format::xml && ending != ".xml") {
    name += ".xml";
  } else if (format == Format::csv && ending != ".csv" && ending != ".txt" && !is_tabbed) {
    name += ".csv";
  }
  const fs::path folder = fs::weakly_canonical(settings_.reject_folder);
  fs::path path = folder / name;
  // Reserving comes first: a file that is still on its way is then seen in one way or the other.
  for (int number = 2; !run_.reserve_target(path.native()).empty() || fs::exists(fs::symlink_status(path)); ++number) {
    path = folder / (fmt::format("{}.{}{}", name.stem().native(), number, name.extension().native()));
  }
  return path;
}

void Intake::report_if_empty() {
  if (spool_.records() > 0 || bad_ > 0) {
    return;
  }
  const std::string name(run_.header("SourceName"));
  const std::string reason = (name.empty() ? "the input" : name) + " has no record";
  run_.trace(reason);
  run_.host().log(LogLevel::warning, std::string(run_.source()) + ": " + reason);
  run_.post({"sluice/import/EMPTY",
             {{"Source", std::string(run_.source())},
              {"Name", name},
              {"Reason", reason},
              {"TransactionId", std::string(run_.header("TransactionId"))}}});
}

void Intake::finish(Format format) {
  if (bad_ > 0 && settings_.reject_folder.empty()) {
    throw invalid(first_reasons_);
  }
  spool_.stage();
  run_.set_header("RecordCount", std::to_string(spool_.records()), HeaderType::int64);
  run_.set_header("RejectCount", std::to_string(bad_), HeaderType::int64);
  run_.trace(fmt::format("{} imported", spool_.records()));
  if (bad_ == 0) {
    return;
  }
  check_reject_folder();
  const fs::path path = free_reject_path(format);
  write_local_file(run_, path, rejects_, SLUICE_CREATION_CREATE);
  const std::string reason = fmt::format("{} rejected to {}: {}", bad_, path.native(), first_reasons_);
  run_.trace(reason);
  run_.host().log(LogLevel::warning, std::string(run_.source()) + ": " + reason);
  run_.post({"sluice/import/REJECTED",
             {{"Source", std::string(run_.source())},
              {"Name", std::string(run_.header("SourceName"))},
              {"RejectFile", path.native()},
              {"RejectCount", std::to_string(bad_), HeaderType::int64},
              {"Reason", reason},
              {"TransactionId", std::string(run_.header("TransactionId"))}}});
}

}  // namespace sluice::importing
