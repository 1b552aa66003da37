#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace sluice::core {

/// What operators are told of an isolated plugin.
struct IsolationStatus {
  int process = 0;           ///< Its id, or 0 while it has none.
  std::uint64_t memory = 0;  ///< In bytes, as the limit is.
  std::uint64_t memory_limit = 0;
  double cpu_seconds = 0;      ///< Of all its processes.
  std::uint64_t restarts = 0;  ///< How many of those have ended unplanned.
  std::string trouble{};       ///< How the last did.
  bool is_trouble_recent = false;
  bool is_down = false;  ///< It keeps ending, or cannot be started.
  std::vector<std::string> rights{};
  std::vector<std::string> withheld{};  ///< What it or the site has asked for in vain, and why.
  std::vector<std::string> gaps{};      ///< What the kernel cannot enforce.
};

}  // namespace sluice::core
