// A host that is killed cannot end its scripts, and a process group is easily left. So each script runs under a keeper:
// a fork of the host, in a session of its own, that adopts all that the script starts. It kills them all at the
// deadline, or when its line to the host closes, and ends only once they are gone.
//
// The host has threads, so what runs after the fork makes only system calls, and allocates nothing.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>

namespace scripts {

using Deadline = std::chrono::steady_clock::time_point;

struct Orders {
  char* const* words = nullptr;
  char* const* environment = nullptr;
  const char* folder = nullptr;
  int input = -1;
  int output = -1;
  int errors = -1;
  int line = -1;  ///< A socket of packets, on which the keeper sends reports.
  int lock = -1;  ///< It stays open in the keeper and in the script.
  Deadline deadline{};
  bool ends_at_failure = true;  ///< After an exit code other than 0, the rest are not waited for.
};

struct Report {
  enum class Kind : std::int32_t {
    started,     ///< With the script's process id.
    cannot_run,  ///< With errno.
    ended,       ///< The script itself has, with this status from `waitpid`.
    overdue,     ///< The deadline has come.
    all_gone,
  };

  Kind kind = Kind::started;
  std::int32_t value = 0;
};

/// Gives the keeper's process id, or -1 with errno.
pid_t start_keeper(const Orders& orders);

/// For a script that may outlive the host: a process that kills its group if it is still running at the deadline.
/// `process` is a descriptor from `pidfd_open`. Gives the process id, or -1 with errno.
pid_t start_timekeeper(pid_t script, int process, Deadline deadline);

}  // namespace scripts
