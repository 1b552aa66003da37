#pragma once

#include <filesystem>

#include "base/unique_id.hpp"

namespace sluice::core {

/// The name of a folder for passing things. It is removed with this object, with all that it holds.
class ScratchFolder {
 public:
  explicit ScratchFolder(const std::filesystem::path& parent) : path_(parent / ("sluice-" + unique_id())) {}
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() { remove(); }

  const std::filesystem::path& path() const { return path_; }
  /// For its owner alone. It fails if somebody else has made one of that name.
  void create();
  void remove() noexcept;

 private:
  const std::filesystem::path path_;
  bool is_created_ = false;
};

}  // namespace sluice::core
