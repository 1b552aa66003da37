#pragma once

#include <atomic>

#include "base/notices.hpp"
#include "base/unique_id.hpp"
#include "events/event_admin.hpp"
#include "flow/plan.hpp"
#include "registry/command_request.hpp"
#include "store/queue_cursor.hpp"
#include "work/attempts.hpp"
#include "work/completer.hpp"
#include "work/doubts.hpp"
#include "work/hops.hpp"
#include "work/outages.hpp"
#include "work/watch.hpp"

namespace sluice::core {

class Onlooker;
class Statistics;
class Transaction;

/// Triggers that must survive a crash, posted events and retried input, wait in queues whose names begin with this and
/// go on with the topic. That of an adapter's input has "@" and the adapter's name at its end, so that the input gets
/// its extra parameters again.
constexpr std::string_view trigger_queue_prefix = "$trigger/";
/// Each such queue has a thread. So the events that a flow takes with a wildcard share one queue, which is named after
/// that subscription, and each has its own topic in this header.
constexpr std::string_view trigger_topic_header = "SluiceTriggerTopic";

/// What all units of work share. Each member is safe to use from any thread.
struct Engine {
  Engine(Log& host_log, Store& host_store);

  /// Runs `work` in a batch of its own, and again if it has to give way. What it staged is durable when this returns.
  void transact(std::string_view name, const std::function<void(Transaction&)>& work);
  /// Posts an event from outside any run: to its handlers, and to the flows that it triggers.
  void announce(Event event);

  Log& log;
  Store& store;
  const std::filesystem::path bodies;
  const std::string life = unique_id();  ///< Tells this life of the host from all others.
  CurrentPlan plan;
  Reservations reservations;
  LevelCache levels;  ///< Only with the store locked.
  Arrivals arrivals;  ///< The same.
  Attempts attempts;
  Watches watches;
  Hops hops;
  Outages outages{store};
  EventAdmin events;
  Notices notices;
  const std::shared_ptr<Statistics> statistics;

  std::atomic<std::int64_t> last_arrival;         ///< Turns are counted with it too.
  std::atomic<Milliseconds> max_backoff;          ///< The configuration's, for those who must not pin a Plan.
  std::atomic<std::uint64_t> progress = 0;        ///< Grows whenever work gets done.
  std::atomic<std::uint64_t> parked = 0;          ///< Grows whenever something goes to the error store.
  std::atomic<std::uint64_t> dropped_events = 0;  ///< Those that a listener had no room for.
  std::atomic<bool> stopping = false;

  // Set before any work begins.

  /// The output goes to the sink as it is printed. A failure is a CommandError.
  std::function<void(const CommandRequest&, const ByteSink&)> run_command;
  /// Is told of each commit that stores a trigger, with the queue's name.
  std::function<void(const std::string&)> on_stored_trigger;
  /// Is told that an isolated plugin has a process again. `was_missed` says that a flow could not be checked meanwhile.
  std::function<void(bool was_missed)> on_plugin_back;
  /// Null unless this is the host of a flow test. It follows every run.
  Onlooker* onlooker = nullptr;

  /// See work/staged_command.hpp.
  const Resource command_resource;
  const Resource doubt_resource;
  Doubts doubts;
  Completer completer;
};

}  // namespace sluice::core
