// One process of an isolated plugin, as the operating system sees it. A thread of the host starts it, passes what it
// prints on to the log, and learns how it has ended.
#pragma once

#include <atomic>

#include "base/log.hpp"
#include "base/thread.hpp"
#include "wire/setup.hpp"

namespace sluice::core {

struct ProcessEnd {
  /// Which of the calls that were under way have failed. The others have only to be made again.
  enum class Culprit : std::uint8_t {
    none,
    line,  ///< The one on `line`.
    all,   ///< It may be any of them.
    /// Another process has killed it. That is no input's doing, unless it is the kernel, for memory. So a call has
    /// failed only if its input has seen this twice before.
    repeater,
  };

  std::string cause;  ///< It goes on from "its process", as in "was ended by SIGSEGV".
  Culprit culprit = Culprit::none;
  std::uint64_t line = 0;
  bool is_planned = false;  ///< The host has ended it, and it has done nothing wrong.
  std::vector<std::string> backtrace{};
};

struct Launch {
  std::string plugin;
  int plugin_file = -1;
  wire::Setup setup;
  std::filesystem::path folder;     ///< The one that it starts in.
  std::filesystem::path temporary;  ///< For TMPDIR.
};

/// Safe to use from any thread.
class PluginProcess {
 public:
  /// Is called on the process's thread.
  class Listener {
   public:
    /// A thread of the plugin has made a line.
    virtual void on_line(Descriptor socket) = 0;
    /// The process is gone, and so are the programs that it has started.
    virtual void on_end(ProcessEnd end) noexcept = 0;

   protected:
    ~Listener() = default;
  };

  struct Use {
    pid_t id = 0;              ///< 0 unless it runs.
    std::uint64_t memory = 0;  ///< In bytes, without the files that it maps.
    double seconds = 0;        ///< Of CPU time.
  };

  /// `memory_limit` may change while it runs.
  PluginProcess(Launch launch, const Log& log, const std::atomic<std::uint64_t>& memory_limit, Listener& listener);
  PluginProcess(const PluginProcess&) = delete;
  PluginProcess& operator=(const PluginProcess&) = delete;
  ~PluginProcess();

  /// Has it serve the other end of a line. False if it takes no more for now.
  bool offer_line(std::uint64_t number, int socket) const;
  /// The first cause counts. With `wants_backtrace`, it has a moment to show what it does on the line.
  void end(ProcessEnd wish, bool wants_backtrace = false) noexcept;
  /// Ends it if it has passed its limit, or has had its moment. `line` is one on which it is at work, or 0.
  void check(std::uint64_t line);
  /// Once it has ended. Not from the listener.
  void join();
  /// Its name is known only once it has loaded the plugin.
  void rename(const std::string& plugin);
  Use use() const;
  /// What the kernel cannot enforce.
  std::vector<std::string> gaps() const;

 private:
  class Output;

  void watch(const Launch& launch, Descriptor childs_control) noexcept;
  void follow(Output& printed, Output& complained);
  bool take_sign();
  void note(const wire::Sign& sign);
  ProcessEnd reap();
  void kill() const;

  const Log& log_;
  const std::atomic<std::uint64_t>& memory_limit_;
  Listener& listener_;
  Descriptor control_;

  mutable std::mutex mutex_;  // Guards all below.
  std::string plugin_;
  pid_t id_ = 0;  // It is 0 again before the process is reaped, so it never names another.
  double seconds_at_end_ = 0;
  std::optional<ProcessEnd> end_;
  Clock::time_point kill_at_ = Clock::time_point::max();
  std::vector<std::string> gaps_;
  Thread thread_;
};

}  // namespace sluice::core
