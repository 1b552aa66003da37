#pragma once

#include <sluice/abi/host.h>

#include <atomic>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace sluice::core {

/// Escapes control characters, so that users' text can neither forge a line nor steer a terminal.
std::string printable(std::string_view text);

struct LogLine {
  std::int64_t time = 0;
  sluice_log_level level = SLUICE_LOG_INFO;
  std::string text;  ///< Masked and printable.

  /// As it is written, with its line end.
  std::string spelled() const;
};

/// Writes lines to standard error, and knows the secrets that must appear nowhere. Safe to use from any thread.
class Log {
 public:
  void set_level(sluice_log_level level) { level_ = level; }
  /// Before any other thread uses the log. The listener is shown each line, under whatever locks its writer holds.
  void listen(std::function<void(const LogLine&)> listener) { listener_ = std::move(listener); }
  void write(sluice_log_level level, std::string_view text) const;
  void info(std::string_view text) const { write(SLUICE_LOG_INFO, text); }
  void warn(std::string_view text) const { write(SLUICE_LOG_WARNING, text); }
  void error(std::string_view text) const { write(SLUICE_LOG_ERROR, text); }

  void add_secret(const std::string& secret);
  std::string mask(std::string text) const;

 private:
  std::atomic<sluice_log_level> level_ = SLUICE_LOG_WARNING;
  std::function<void(const LogLine&)> listener_;
  mutable std::mutex mutex_;          // Guards secrets_.
  std::vector<std::string> secrets_;  // Longest first, so that one inside another leaves nothing of it.
};

constexpr std::string_view masked = "********";

}  // namespace sluice::core
