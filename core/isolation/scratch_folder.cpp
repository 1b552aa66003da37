#include "isolation/scratch_folder.hpp"

#include <sluice/posix.hpp>

#include "base/shortage.hpp"

namespace sluice::core {

void ScratchFolder::remove() noexcept {
  if (std::exchange(is_created_, false)) {
    if_possible([&] { std::filesystem::remove_all(path_); });
  }
}

void ScratchFolder::create() {
  if (is_created_) {
    return;
  }
  create_folder(path_.parent_path(), 0700);
  if (::mkdir(path_.c_str(), 0700) != 0) {
    throw system_error("create", path_.native());
  }
  is_created_ = true;
}

}  // namespace sluice::core
