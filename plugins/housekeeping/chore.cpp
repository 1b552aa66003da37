#include "chore.hpp"

#include <fnmatch.h>

#include <set>
#include <sluice/posix.hpp>
#include <sluice/time.hpp>

namespace housekeeping {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view report_note = "housekeeping/report";

std::string local_time(const char* format) {
  return sluice::format_time(sluice::wall_time(), format, sluice::Zone::local);
}

/// Reports with a later date were written while the clock was wrong, then or now. They are counted apart, so that they
/// push out none of the others.
void remove_old_reports(const fs::path& today, std::size_t kept) {
  std::set<fs::path> earlier;
  std::set<fs::path> later;
  for (const fs::path& path : fs::directory_iterator(today.parent_path())) {
    if (path != today && ::fnmatch("housekeeping_????"
                                   "-??"
                                   "-??.log",
                                   path.filename().c_str(), 0) == 0) {
      (path < today ? earlier : later).insert(path);
    }
  }
  while (earlier.size() >= kept) {
    fs::remove(earlier.extract(earlier.begin()).value());
  }
  while (later.size() > kept) {
    fs::remove(later.extract(later.begin()).value());
  }
}

}  // namespace

void Chore::report(sluice::Run& run, std::string_view title, const std::vector<std::string>& lines) const {
  std::string section = local_time("%FT%T%z ") + std::string(title) + (dry_run ? " (dry run)\n" : "\n");
  for (std::string line : lines) {
    // A file's name must not forge a line.
    std::ranges::replace_if(
        line, [](unsigned char code) { return code < ' '; }, '?');
    section += "  " + line + '\n';
  }
  const fs::path file = report_folder / local_time("housekeeping_%F.log");
  // On a full disk, housekeeping matters more than its report.
  try {
    sluice::create_folder(report_folder);
    if (!dry_run) {
      remove_old_reports(file, reports_kept);
    }
    sluice::write_all(sluice::open_file(file, O_WRONLY | O_CREAT | O_APPEND).get(), section, file.native());
  } catch (const std::exception& error) {
    run.host().log(sluice::LogLevel::warning, error.what());
  }
  if (run.kind() != sluice::Kind::file || run.note(report_note) != run.flow()) {
    run.body().clear();
  }
  run.set_note(report_note, run.flow());
  run.body().append(section);
  run.set_header("SourceName", file.filename().native());
}

}  // namespace housekeeping
