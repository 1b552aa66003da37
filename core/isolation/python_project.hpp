// A plugin in Python is written as a folder with a plugin.py. It is installed, signed and sent as a ZIP archive of that
// folder, which is to it what the library is to any other plugin. The host never looks inside: the plugin's own process
// unpacks it.
#pragma once

#include <filesystem>
#include <sluice/posix.hpp>
#include <vector>

namespace sluice::core {

constexpr std::string_view python_archive_extension = ".pyz";

/// True for a folder or a .py file, which must be packed before the host can take it.
bool is_python_project(const std::filesystem::path& path);

/// Gives the archive as a file without a name. The same files always give the same bytes.
Descriptor pack_python_project(const std::filesystem::path& project);

bool is_python_archive(int descriptor);

/// The folder of the module `sluice`.
std::filesystem::path python_module_folder();

/// What the plugin's process is to run. `scratch` is a folder of its own, which outlasts that process.
std::vector<std::string> python_command(const std::filesystem::path& interpreter, const std::filesystem::path& scratch);

}  // namespace sluice::core
