#pragma once

#include <fmt/format.h>

#include <chrono>
#include <cstdint>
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
  /// After an exit code other than 0, what it has started is killed and not waited for.
  bool ends_at_failure = true;
};

struct Outcome {
  int exit_code = 0;
  std::string failure{};         ///< Empty if it exited by itself.
  std::uint64_t input_read = 0;  ///< How many bytes it took from its standard input.

  std::string account() const { return failure.empty() ? fmt::format("exited with {}", exit_code) : failure; }
};

/// If one of these throws, the program is killed.
struct Listener {
  std::function<void(std::string_view)> output{};
  std::function<void(std::string_view)> errors{};  ///< Without it, they are part of the output.
  std::function<bool()> stopping{};
  /// Gives the next piece for its standard input, and an empty one at the end. Without it, that is /dev/null.
  std::function<std::string_view()> input{};
};

/// Runs a program without a shell, until it and all that it has started have ended. None of them outlives the deadline
/// or the host. Unavailable once `stopping` says so, and while a program of an earlier host of this home is left.
Outcome run_kept(Launch launch, const Listener& listener);

/// For a program that may be what stops the host, and starts the next. It writes to the host's standard error, and is
/// left alone once `stopping` says so. If it is still running at its deadline, its process group is killed.
Outcome run_free(Launch launch, const std::function<bool()>& stopping);

}  // namespace scripts
