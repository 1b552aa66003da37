#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace scripts {

struct Launch {
  std::vector<std::string> words;  ///< The program's path, and its arguments.
  std::filesystem::path folder;
  std::vector<std::string> environment;  ///< All of it, as NAME=value.
  std::chrono::milliseconds timeout{};
  std::size_t max_output = 0;
  /// It may be what stops the host. So it writes to the host's standard error, and is left alone when that stops.
  bool outlives_host = false;
};

struct Outcome {
  int exit_code = 0;
  std::string failure;  ///< Empty if it exited by itself.
  std::string output;   ///< Standard output and error: their start and their end, if there was too much.

  std::string account() const { return failure.empty() ? "exited with " + std::to_string(exit_code) : failure; }
};

/// Runs a program without a shell, in a process group of its own, which is killed at the deadline. Unavailable once
/// `stopping` says so.
Outcome run_program(Launch launch, const std::function<bool()>& stopping);

}  // namespace scripts
