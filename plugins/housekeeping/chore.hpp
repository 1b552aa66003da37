#pragma once

#include <sluice/run.hpp>
#include <sluice/spec.hpp>
#include <sluice/units.hpp>

namespace housekeeping {

using sluice::parse_size;

/// What the three activities share: the dry run and the report.
struct Chore {
  bool dry_run = false;
  std::filesystem::path report_folder = "persistent";
  std::uint32_t reports_kept = 30;

  template <class T>
  static void describe_chore(sluice::Spec<T>& spec) {
    spec.gives(sluice::Kind::file).at_least_once();
    spec.param("DryRun", &Chore::dry_run).open().help("Only report what would be done.");
    spec.param("ReportFolder", &Chore::report_folder)
        .means(sluice::Meaning::folder)
        .locked()
        .help("Where housekeeping_DATE.log is written.");
    spec.param("ReportsKept", &Chore::reports_kept).locked().range(1, 100'000).help("How many days' reports are kept.");
  }

  /// Adds a section to the day's report, and to the one that earlier steps have left in the body.
  void report(sluice::Run& run, std::string_view title, const std::vector<std::string>& lines) const;
};

}  // namespace housekeeping
