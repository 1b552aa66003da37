#pragma once

#include <atomic>
#include <sluice/resource.hpp>
#include <sluice/run.hpp>
#include <sluice/task.hpp>

namespace batch {

/// The one task that hands all groups to their steps when they are due. Any thread may use it.
class Dispatcher {
 public:
  explicit Dispatcher(sluice::Host& host) : host_(host), task_(host, "dispatch batches", [this] { work(); }) {}

  static bool has_work(sluice::Run& run);
  /// A flow may have changed, so an open group may have lost its step.
  void resume();
  /// A step is in use, perhaps still with the earlier version of the plugin, whose runs wake only its own task.
  void keep_watch() const { task_.wake(std::chrono::seconds(5)); }
  /// The schedule has changed.
  void wake() const { task_.expect(); }

 private:
  void work();

  sluice::Host& host_;
  std::atomic<bool> flows_have_changed_ = false;
  sluice::Task task_;
};

/// A run joins this to have the dispatcher woken when its batch has ended. Before that there would be nothing to see.
class WakeUpCall {
 public:
  static constexpr std::string_view name = "batch.wake-up";

  explicit WakeUpCall(sluice::Host& host) : dispatcher_(host.shared<Dispatcher>()) {}

  void end(sluice::Decision decision) const noexcept {
    if (decision != sluice::Decision::rolled_back) {
      dispatcher_.wake();
    }
  }

  // A call that was undone does no harm.
  static std::uint64_t mark() { return 0; }
  static void undo_to(std::uint64_t /*mark*/) {}

 private:
  const Dispatcher& dispatcher_;
};

}  // namespace batch
