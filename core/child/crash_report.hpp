// When this process crashes, it first tells the host on which line, and where.
#pragma once

#include <csignal>
#include <cstdint>
#include <memory>

namespace sluice::child {

/// A handler that was there before, such as that of an interpreter, is called after the report.
void report_crashes();

/// While it lives, a crash on its thread is laid to this line of the host, even if the stack has overflowed.
class CrashesOfLine {
 public:
  explicit CrashesOfLine(std::uint64_t line);
  CrashesOfLine(const CrashesOfLine&) = delete;
  CrashesOfLine& operator=(const CrashesOfLine&) = delete;
  ~CrashesOfLine();

 private:
  std::unique_ptr<char[]> stack_;
  stack_t previous_{};
};

}  // namespace sluice::child
