#pragma once

#include <sluice/extensions/tasks.h>

#include <map>
#include <mutex>

#include "base/thread.hpp"
#include "work/engine.hpp"

namespace sluice::core {

/// What operators are told of a task.
struct TaskStatus {
  std::string name;
  bool running = false;
  std::uint64_t runs = 0;
  std::string problem{};    ///< Why its last run failed, or why it cannot run.
  bool is_awaited = false;  ///< A run that was asked for with `expect` has not ended yet.
  bool is_behind = false;   ///< Such a run has failed, and none has succeeded since.
};

/// The tasks of one version of a plugin. Each has a thread from the moment that it is first due, and pins the plugin
/// while it runs. sluice/extensions/tasks.h has the rules. Safe to use from any thread.
class Tasks {
 public:
  explicit Tasks(Engine& engine) : engine_(engine) {}
  Tasks(const Tasks&) = delete;
  Tasks& operator=(const Tasks&) = delete;
  ~Tasks() { join(); }

  /// Sets `id` before the task can run.
  void add(const sluice_task& given, std::uint64_t& id);
  void wake(std::uint64_t id, Milliseconds delay) noexcept;
  void expect(std::uint64_t id, Milliseconds delay) noexcept;
  void remove(std::uint64_t id) noexcept;

  /// Lets them run, now that this version is in force. A further call starts those that could not get a thread.
  void begin(const Pin& plugin) noexcept;
  /// No further run begins.
  void stop() noexcept;
  /// Stops them, and waits for their threads.
  void join() noexcept;

  std::vector<TaskStatus> status() const;

 private:
  enum class Phase { waiting, begun, stopped };

  struct Task {
    sluice_task table;
    TaskStatus status;
    Clock::time_point due = Clock::time_point::max();
    int failures = 0;
    bool is_expected = false;  // Its next run is.
    bool removed = false;
    Thread thread{};
  };

  /// These two need mutex_.
  void schedule(Task& task, Milliseconds delay) noexcept;
  void give_thread(Task& task) noexcept;
  void drive(Task& task) noexcept;
  /// Gives the reason of a failure.
  std::optional<std::string> run(const Task& task) const noexcept;

  Engine& engine_;
  mutable std::mutex mutex_;  // Guards all below.
  Condition changed_;
  std::weak_ptr<const Offer> plugin_;  // Set once, before any thread starts.
  Phase phase_ = Phase::waiting;
  std::map<std::uint64_t, Task> tasks_;
  std::uint64_t last_id_ = 0;
};

}  // namespace sluice::core
