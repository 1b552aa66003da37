// What `sluice plugin verify` looks for in a plugin.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "plugins/trial.hpp"

namespace sluice::core {

struct Finding {
  bool problem = true;  ///< Otherwise a warning.
  std::string text;
};

/// Is told of each finding at once, since the plugin may yet crash this process.
using Findings = std::function<void(const Finding&)>;

/// Checks the declarations, then loads, starts and unloads the library `cycles` times, in a process that may be lost.
/// `taken_commands` are the core's. Returns the plugin's name and version.
std::pair<std::string, std::string> examine(Engine& engine, const Triable& plugin, int cycles,
                                            const std::vector<std::string>& taken_commands, const Findings& report);

}  // namespace sluice::core
