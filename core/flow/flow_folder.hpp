#pragma once

#include <map>
#include <memory>
#include <sluice/posix.hpp>

#include "config/config.hpp"
#include "flow/flow_file.hpp"

namespace sluice::core {

/// The flow files of a home, as last read.
class FlowFolder {
 public:
  /// Reads what has changed since the last scan, and says whether anything had.
  /// If the folder cannot be listed, the files stay as they were.
  bool scan(const Config& config);

  /// In the order of their paths.
  std::vector<std::shared_ptr<const FlowFile>> files() const;
  /// Why the last scan could not list the folder.
  const Faults& faults() const { return faults_; }
  /// The folders that the last scan went through.
  const std::vector<std::filesystem::path>& folders() const { return folders_; }

 private:
  struct Known {
    std::string stamp;
    std::shared_ptr<const FlowFile> file;
  };

  void list(const std::filesystem::path& folder, const Config& config, std::map<std::string, Known>& found);
  Known read(const std::filesystem::path& path, const std::string& shown, const Config& config) const;

  std::map<std::string, Known> known_;
  std::vector<std::filesystem::path> folders_;
  Faults faults_;
};

}  // namespace sluice::core
