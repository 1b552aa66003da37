#pragma once

#include <string>
#include <vector>

#include "base/clock.hpp"

namespace sluice::core {

struct Exit {
  int status = 0;  ///< If it exited by itself.
  int signal = 0;  ///< If it was killed.
  bool timed_out = false;
  std::string output;  ///< The end of what it wrote to standard output and error.
  std::string answer;  ///< After `ask_self`: all of its standard output, which is then not in `output`.
};

/// The words as `exec` takes them.
std::vector<char*> pointers_to(std::vector<std::string>& words);

/// Runs this program again with `arguments`, and with `environment` (NAME=value) ahead of the inherited one.
/// It is killed at the deadline.
Exit run_self(std::vector<std::string> arguments, Clock::time_point deadline,
              std::vector<std::string> environment = {});

/// The same for a command that answers in JSON, which must not be cut, or mixed with what the child logs.
Exit ask_self(std::vector<std::string> arguments, Clock::time_point deadline);

}  // namespace sluice::core
