#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

namespace sluice::core {

/// A temporary home, with the folders that a test has borrowed elsewhere. It removes what it made, and nothing else.
class ScratchHome {
 public:
  ScratchHome();
  ScratchHome(const ScratchHome&) = delete;
  ScratchHome& operator=(const ScratchHome&) = delete;
  ~ScratchHome();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path resolve(const std::string& given) const;
  /// Leaves the home in place. Borrowed folders are cleared all the same, or the test could not run again.
  void keep() { kept_ = true; }

  /// Invalid for one outside the home that holds anything.
  void add_folder(const std::filesystem::path& folder);
  /// Invalid outside the home and the folders that were added.
  void add_file(const std::filesystem::path& file, std::string_view content);
  /// All files but the host's own state, relative to the home if they lie in it.
  std::set<std::string> files() const;

 private:
  struct Borrowed {
    std::filesystem::path path;
    std::filesystem::file_status before;
  };

  bool owns(const std::filesystem::path& path) const;

  std::filesystem::path path_;
  std::vector<Borrowed> borrowed_;
  bool kept_ = false;
};

}  // namespace sluice::core
