// A life of an isolated plugin lasts as long as one of its processes. Instances, transactions and hooks belong to the
// life in which they were made, and mean nothing to the next.
#pragma once

#include <list>

#include "isolation/belongings.hpp"
#include "isolation/host_line.hpp"
#include "isolation/plugin_process.hpp"

namespace sluice::core {

class IsolatedPlugin;

/// Safe to use from any thread.
class Life final : public std::enable_shared_from_this<Life>, private PluginProcess::Listener {
 public:
  explicit Life(IsolatedPlugin& its_plugin) : plugin(its_plugin) {}
  Life(const Life&) = delete;
  Life& operator=(const Life&) = delete;

  /// Starts the process. Whoever has called this must call `close` before it lets go of the life.
  void begin(Launch launch);
  /// Ends the process, waits for the threads that serve it, and gives back what it holds.
  void close() noexcept;

  PluginProcess& process() { return *process_; }
  const wire::Confinement& confinement() const { return confinement_; }
  bool has_ended() const { return has_ended_; }
  bool await_end(Clock::time_point deadline);
  /// Once it has ended.
  const ProcessEnd& end() const { return end_; }
  /// True while any thread is in a call of the plugin, or holds the life.
  bool is_visited() const { return visits_ > 0; }
  /// Keeps the process from being replaced until `let_go`. False if it is too late for that.
  bool hold();
  void let_go() { --visits_; }

  /// The life of this plugin whose call the calling thread is making or serving, or null.
  static Life* around_this_thread(const IsolatedPlugin& plugin);

  IsolatedPlugin& plugin;
  Belongings belongings{*this};
  std::atomic<bool> is_started = false;   ///< The plugin's `start` has been called.
  std::atomic<bool> has_worked = false;   ///< It has done something useful, so its end is no reason to back off.
  std::atomic<bool> is_retiring = false;  ///< It ends as soon as it is not visited.

 private:
  friend class Visit;
  class Presence;
  class LinesOfThread;

  struct Server {
    Thread thread;
    std::atomic<bool> is_done = false;
  };

  std::shared_ptr<HostLine> line_of_this_thread();
  void serve(const std::shared_ptr<HostLine>& line) noexcept;
  void forget_this_thread() noexcept;
  void on_line(Descriptor socket) override;
  void on_end(ProcessEnd end) noexcept override;

  wire::Confinement confinement_;
  std::atomic<int> visits_ = 0;
  std::atomic<bool> has_ended_ = false;
  ProcessEnd end_;

  std::list<Server> servers_;  // For the process's thread, and for `close` once that has ended.

  std::mutex mutex_;  // Guards lines_.
  Condition ended_;
  std::map<std::thread::id, std::shared_ptr<HostLine>> lines_;
  std::optional<PluginProcess> process_;
};

/// While it lives, its thread is inside a life. They nest.
class Life::Presence {
 public:
  explicit Presence(Life& life) : life_(life), outer_(std::exchange(innermost_, this)) {}
  Presence(const Presence&) = delete;
  Presence& operator=(const Presence&) = delete;
  ~Presence() { innermost_ = outer_; }

 private:
  friend class Life;

  static inline thread_local const Presence* innermost_ = nullptr;
  Life& life_;
  const Presence* const outer_;
};

/// A thread's use of its line to a life. Each call into a plugin's process is made within one.
class Visit {
 public:
  /// Unavailable if the life has ended.
  Visit(std::shared_ptr<Life> life, Patience patience);
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  ~Visit();

  HostLine& line() const { return *line_; }
  const std::shared_ptr<Life>& life() const { return life_; }

 private:
  const std::shared_ptr<Life> life_;
  const std::shared_ptr<HostLine> line_;
  const Life::Presence presence_;
  const HostLine::Wait outer_wait_;
};

}  // namespace sluice::core
