#include "isolation/python_project.hpp"

#include <fmt/format.h>

#include <map>
#include <sluice/zip.hpp>

#include "config/config.hpp"
#include "isolation/scratch_folder.hpp"
#include "loader/library.hpp"
#include "wire/setup.hpp"

namespace sluice::core {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view entry_file = "plugin.py";
constexpr std::size_t most_files = 50'000;
constexpr std::uintmax_t most_bytes = std::uintmax_t{1} << 30U;

/// An author's folder also holds caches, a virtual environment, earlier archives, and perhaps a home with its secrets.
bool is_left_out(const fs::path& path) {
  const std::string name = path.filename();
  return name.starts_with('.') || name == "__pycache__" || name.ends_with(python_archive_extension) ||
         name.ends_with(".key") || fs::exists(path / "pyvenv.cfg") || fs::exists(path / config_file);
}

/// By their names in the archive.
std::map<std::string, fs::path> files_of(const fs::path& project) {
  if (!fs::is_directory(project)) {
    return {{std::string(entry_file), project}};
  }
  if (!fs::is_regular_file(project / entry_file)) {
    throw invalid(fmt::format("{} is a folder, and has no {}", project.native(), entry_file));
  }
  if (fs::exists(project / config_file)) {
    throw invalid(
        fmt::format("{} is a home, whose secrets must not go into a plugin; give the plugin a folder of its own",
                    project.native()));
  }
  std::map<std::string, fs::path> files;
  std::uintmax_t bytes = 0;
  for (fs::recursive_directory_iterator entry(project, fs::directory_options::follow_directory_symlink), end;
       entry != end; ++entry) {
    if (is_left_out(entry->path())) {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file()) {
      files.emplace(entry->path().lexically_relative(project), entry->path());
      bytes += entry->file_size();
    }
    if (files.size() > most_files || bytes > most_bytes) {
      throw invalid(fmt::format("{} holds more than the limit of {} files or 1 GiB", project.native(), most_files));
    }
  }
  return files;
}

}  // namespace

bool is_python_project(const fs::path& path) {
  std::error_code unknown;
  return fs::is_directory(path, unknown) || path.extension() == ".py";
}

Descriptor pack_python_project(const fs::path& project) {
  ScratchFolder scratch(fs::temp_directory_path());
  scratch.create();
  const fs::path archive = scratch.path() / "archive";
  ZipWriter writer(archive);
  for (const auto& [name, path] : files_of(project)) {
    writer.add_undated(name, open_file(path, O_RDONLY).get());
  }
  writer.finish();
  return open_file(archive, O_RDONLY);
}

bool is_python_archive(int descriptor) {
  char start[4]{};
  return ::pread(descriptor, start, sizeof start, 0) == sizeof start &&
         std::string_view(start, sizeof start) == "PK\3\4";
}

fs::path python_module_folder() { return shipped_plugins_folder().parent_path() / "python/sluice"; }

std::vector<std::string> python_command(const fs::path& interpreter, const fs::path& scratch) {
  if (::access(interpreter.c_str(), X_OK) != 0) {
    throw invalid(
        fmt::format("it is written in Python, and there is no {}; install Python 3.11 or later, or name it "
                    "in the host's setting Python",
                    interpreter.native()));
  }
  // -I leaves out the user's own packages and variables, and -u has what it prints reach the log at once.
  return {interpreter,
          "-I",
          "-u",
          python_module_folder() / "_start.py",
          shipped_plugins_folder().parent_path() / "sluice-child.so",
          wire::plugin_path,
          scratch};
}

}  // namespace sluice::core
