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
};

/// Runs this program again with `arguments`, and with `environment` (NAME=value) ahead of the inherited one.
/// It is killed at the deadline.
Exit run_self(std::vector<std::string> arguments, Clock::time_point deadline,
              std::vector<std::string> environment = {});

}  // namespace sluice::core
