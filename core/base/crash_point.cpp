#include "base/crash_point.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <sluice/text.hpp>

namespace sluice::core {

bool has_crash_points() { return std::getenv("SLUICE_CRASH_AT") != nullptr; }

void crash_point(std::string_view name) {
  static const char* const setting = std::getenv("SLUICE_CRASH_AT");
  static std::atomic<std::int64_t> passed;
  if (setting == nullptr) {
    return;
  }
  const auto parts = split(setting, ":");
  if (parts.empty() || (parts.front() != name && !to_number(parts.front()))) {
    return;
  }
  if (++passed == to_number(parts.back()).value_or(1)) {
    std::fprintf(stderr, "crashing on purpose at %s\n", in_quotes(name).c_str());
    if (const char* note = std::getenv("SLUICE_CRASH_NOTE")) {
      std::ofstream(note) << name;
    }
    ::kill(::getpid(), SIGKILL);
  }
}

}  // namespace sluice::core
