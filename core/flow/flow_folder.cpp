#include "flow/flow_folder.hpp"

#include <fmt/format.h>

#include "base/small_file.hpp"

namespace sluice::core {

namespace fs = std::filesystem;

bool FlowFolder::scan(const Config& config) {
  const std::string faults_before = list_faults(faults_);
  faults_.clear();
  folders_.clear();
  std::map<std::string, Known> found;
  try {
    list(config.host.flow_folder, config, found);
  } catch (const fs::filesystem_error& error) {
    faults_.push_back(
        {config.host.flow_folder, 1, system_error("list", error.path1().native(), error.code().value()).what()});
    return list_faults(faults_) != faults_before;
  }
  const bool same = std::ranges::equal(
      found, known_, [](const auto& one, const auto& other) { return one.second.file == other.second.file; });
  known_ = std::move(found);
  return !same || !faults_before.empty();
}

void FlowFolder::list(const fs::path& folder, const Config& config, std::map<std::string, Known>& found) {
  // Links to folders are followed, but never round in a circle.
  const fs::path real = fs::canonical(config.home / folder);
  if (std::ranges::find(folders_, real) != folders_.end()) {
    return;
  }
  folders_.push_back(real);
  for (const fs::directory_entry& entry : fs::directory_iterator(real)) {
    const std::string name = entry.path().filename();
    if (name.starts_with('.')) {
      continue;
    }
    if (std::error_code unknown; entry.is_directory(unknown)) {
      if (!same_name(name, "samples")) {
        list(folder / name, config, found);
      }
    } else if (lower(name).ends_with(lower(config.host.flow_extension))) {
      const std::string shown = folder / name;
      found.emplace(shown, read(entry.path(), shown, config));
    }
  }
}

FlowFolder::Known FlowFolder::read(const fs::path& path, const std::string& shown, const Config& config) const {
  struct stat status {};
  ::stat(path.c_str(), &status);
  Known now{fmt::format("{} {} {} {}", status.st_ino, status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec),
            {}};
  const auto before = known_.find(shown);
  // A file with faults is read again, since it may be the file of a secret that was missing.
  if (before != known_.end() && before->second.stamp == now.stamp && before->second.file->faults.empty()) {
    return before->second;
  }
  FlowFile file;
  try {
    file = parse_flow(shown, read_small_file(path), config.home);
  } catch (const Error& error) {
    file.path = shown;
    file.faults.push_back({shown, 1, error.what()});
  }
  const bool same = before != known_.end() && before->second.stamp == now.stamp &&
                    list_faults(before->second.file->faults) == list_faults(file.faults);
  now.file = same ? before->second.file : std::make_shared<const FlowFile>(std::move(file));
  return now;
}

std::vector<std::shared_ptr<const FlowFile>> FlowFolder::files() const {
  std::vector<std::shared_ptr<const FlowFile>> all;
  all.reserve(known_.size());
  for (const auto& [path, known] : known_) {
    all.push_back(known.file);
  }
  return all;
}

}  // namespace sluice::core
