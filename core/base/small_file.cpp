#include "base/small_file.hpp"

#include <fmt/format.h>

#include <cstdio>
#include <sluice/posix.hpp>

namespace sluice::core {

void append_small(std::string& whole, std::string_view piece, std::string_view name) {
  if (whole.size() + piece.size() > small_file_limit) {
    throw invalid(fmt::format("{} is larger than the limit of {} MiB", name, small_file_limit >> 20U));
  }
  whole += piece;
}

std::string read_small_file(const std::filesystem::path& path) {
  std::string whole;
  // Without O_NONBLOCK, a pipe of that name would hang the host.
  read_all(open_file(path, O_RDONLY | O_NONBLOCK).get(), path.native(),
           [&](std::string_view piece) { append_small(whole, piece, path.filename().native()); });
  return whole;
}

void replace_small_file(const std::filesystem::path& path, std::string_view content) {
  const auto target = std::filesystem::weakly_canonical(path);
  const auto staged = target.parent_path() / ('.' + target.filename().native() + ".new");
  create_folder(target.parent_path());
  const Descriptor file = open_file(staged, O_WRONLY | O_CREAT | O_TRUNC);
  if (std::filesystem::exists(target)) {
    std::filesystem::permissions(staged, std::filesystem::status(target).permissions());
  }
  write_all(file.get(), content, staged.native());
  sync_file(file.get(), staged.native());
  if (std::rename(staged.c_str(), target.c_str()) != 0) {
    throw system_error("replace", target.native());
  }
  sync_folder(target.parent_path());
}

}  // namespace sluice::core
