#include "testing/scratch_home.hpp"

#include <fmt/format.h>

#include <sluice/posix.hpp>

#include "base/paths.hpp"

namespace sluice::core {

namespace fs = std::filesystem;

ScratchHome::ScratchHome() {
  std::string name = fs::canonical(fs::temp_directory_path()) / "sluice-test-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) {
    throw system_error("create", name);
  }
  path_ = name;
  fs::create_directory(path_ / "datatrans");
}

ScratchHome::~ScratchHome() {
  std::error_code ignored;
  for (const auto& [path, before] : borrowed_) {
    for (fs::directory_iterator entry(path, ignored), end; entry != end; entry.increment(ignored)) {
      fs::remove_all(entry->path(), ignored);
    }
    if (fs::exists(before)) {
      fs::permissions(path, before.permissions(), ignored);
    } else {
      fs::remove(path, ignored);
    }
  }
  if (!kept_) {
    fs::remove_all(path_, ignored);
  }
}

fs::path ScratchHome::resolve(const std::string& given) const {
  const fs::path path = fs::weakly_canonical(path_ / given);
  return path.has_filename() ? path : path.parent_path();
}

bool ScratchHome::owns(const fs::path& path) const {
  return lies_in(path, path_) ||
         std::ranges::any_of(borrowed_, [&](const Borrowed& one) { return lies_in(path, one.path); });
}

void ScratchHome::add_folder(const fs::path& folder) {
  if (!owns(folder)) {
    if (fs::exists(folder) && !(fs::is_directory(folder) && fs::is_empty(folder))) {
      throw invalid(fmt::format("{} lies outside the scratch home, so it must be missing or empty", folder.native()));
    }
    borrowed_.push_back({folder, fs::status(folder)});
  }
  fs::create_directories(folder);
  for (fs::path open = folder; owns(open) && !lies_in(open, path_); open = open.parent_path()) {
    std::error_code not_ours;
    fs::permissions(open, fs::perms::all, not_ours);
  }
}

void ScratchHome::add_file(const fs::path& file, std::string_view content) {
  if (!owns(file.parent_path())) {
    throw invalid(fmt::format("{} lies outside the scratch home, so its <folder> must be given first", file.native()));
  }
  add_folder(file.parent_path());
  const Descriptor written = open_file(file, O_WRONLY | O_CREAT | O_TRUNC);
  write_all(written.get(), content, file.native());
  if (!lies_in(file, path_)) {
    ::fchmod(written.get(), 0666);
  }
}

std::set<std::string> ScratchHome::files() const {
  std::vector<fs::path> roots{path_};
  std::ranges::transform(borrowed_, std::back_inserter(roots), &Borrowed::path);
  std::set<std::string> found;
  for (const fs::path& root : roots) {
    for (std::error_code gone; const auto& entry : fs::recursive_directory_iterator(root, gone)) {
      if (!entry.is_directory() && !lies_in(entry.path(), path_ / "var")) {
        found.insert(root == path_ ? entry.path().lexically_relative(root) : entry.path());
      }
    }
  }
  return found;
}

}  // namespace sluice::core
