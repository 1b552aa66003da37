// The events that tell of runs, and how events reach the adapters that listen. Both are part of the unit of work.
#pragma once

#include "work/run.hpp"

namespace sluice::core {

constexpr std::string_view transaction_topics = "sluice/transaction/";

/// Adds to an event what it lacks of the run's whereabouts and headers, and masks it.
void describe_run(const Run& run, Headers& properties);

/// Stages a copy of the event for each adapter that listens to it.
void keep_for_listeners(Run& run, const Event& event);

/// Stages the events sluice/transaction/... for one worker's runs, if anybody subscribes.
class TransactionEvents {
 public:
  /// Once for each batch, so that a run pays only for a test of a flag.
  void look_for_subscribers(const Engine& engine);

  void note_start() { began_ = wanted_ ? wall_time() : 0; }
  void note_flows(const Run& run, const Route& route);
  void started(Run& run) const;
  void completed(Run& run) const;
  /// For a run that has been undone, and its first event with it.
  void failed(Run& run, const Error& error, bool will_retry) const;

 private:
  bool tells_of(const Run& run) const;

  bool wanted_ = false;
  std::int64_t began_ = 0;
  std::string flows_;
};

}  // namespace sluice::core
