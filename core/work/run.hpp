#pragma once

#include <sluice/extensions/batches.h>

#include <list>

#include "work/frame.hpp"
#include "work/input.hpp"
#include "work/outages.hpp"
#include "work/savepoints.hpp"
#include "work/timings.hpp"

namespace sluice::core {

class OutageWatch;
class Rehearsal;
class Run;

/// The source of a run, as far as the run needs it.
class Origin {
 public:
  virtual const AdapterConfig& config() const = 0;
  virtual const Settings& extras() const = 0;
  /// How far the source has got in each queue that it reads.
  virtual QueueCursors& cursors() = 0;
  /// Has the adapter load the body of the input.
  virtual void read(Run& run) = 0;
  virtual Watch& watch() = 0;
  /// It counts only if the batch commits.
  virtual void note_outcome(Run& run, Outcome outcome, const std::string& timings) = 0;
  /// The input is about to wait for an outage, on which a Try gives up after this time.
  virtual void give_up_in(Milliseconds time) = 0;
  /// True if earlier input of this source waits for another attempt, and may be for the same target.
  virtual bool must_give_way(const Delivery& delivery) const = 0;
  /// True if earlier input of this source waits for the endpoint.
  virtual bool waits_behind(const Run& run, std::string_view endpoint) = 0;
  /// True if this input was left for an endpoint, and its time has not come.
  virtual bool still_waits(const Key& key) = 0;
  /// The endpoint for which some input waits that is for the same target, or null.
  virtual const std::string* endpoint_before(std::int64_t target) const = 0;
  /// Fails unless it is the adapter that is calling.
  virtual void after_decision(sluice_decision_hook hook) = 0;

 protected:
  ~Origin() = default;
};

/// One trigger on its way through its flows, and what a plugin's `sluice_run*` points to. It joins three things: the
/// `input` that it works on, the `frame` that its steps change, and the `transaction` in which they stage their
/// effects. For one thread. sluice/abi/run.h has the rules of the calls that plugins make.
class Run : public sluice_run {
 public:
  /// The earliest Timeout of the steps around the one that runs.
  struct Limit {
    Clock::time_point at = Clock::time_point::max();
    const Step* step = nullptr;
  };

  /// A plugin's own unit of work has no origin.
  explicit Run(Transaction& within, Origin* origin = nullptr);
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  ~Run();

  Engine& engine() const { return transaction.engine(); }
  const Config& config() const { return transaction.config(); }

  // For the adapter, which describes the input in the frame.

  bool take_input(std::string_view queue);
  void raise(std::string_view wanted);
  /// Keeps what the adapter has left in the frame as the input.
  void fix_input();

  // For the interpreter and the steps.

  /// Gives the run a fresh frame, with the headers of the trigger.
  void begin_flow(const Flow& flow);
  /// Starts the step's time.
  void begin_step(const Step& step);
  /// Starts it again, for a step whose held steps have run.
  void resume_step();
  /// Fails if the step has taken longer than its own Timeout, or than that of a step around it.
  void end_step() const;
  /// Empty outside one.
  std::string_view flow_name() const;
  std::string_view step_name() const;
  void give_up_in(Milliseconds time);
  /// If held steps have failed, and their holder has undone that and goes on, the run is at the holder again.
  void return_from_failure();
  /// The host or the source is stopping, so a long step should give up.
  bool is_stopping() const;
  void require_not_stopping() const;
  /// Puts the kind and the body of the input into the frame.
  void read_input();
  /// What the adapter's extra parameters or a resource mapping give for this name.
  const Setting* site_setting(std::string_view name) const;

  /// As the transaction's, but a run first gives way to earlier input that waits for another attempt.
  void aim(const std::string& target, bool replaces);
  /// As the transaction's, but a source first gives way to a lane that is far behind.
  void add_intent(Intent intent);
  /// After a failure: the targets that the run was for, if it had come to them. See Attempt::targets.
  std::vector<std::int64_t> targets_of_failure() const;

  void after_decision(sluice_decision_hook hook);
  /// Fails once the deadline or the limit has passed.
  void require_time_left() const;
  /// The run's own deadline, or that of a Timeout if that is earlier.
  Clock::time_point nearest_deadline() const;
  void expect_silence(Milliseconds time);
  /// True while a step runs whose progress is watched.
  bool is_in_watched_step() const {
    return origin_ != nullptr && position.step != nullptr && origin_->watch().is_in_step();
  }
  /// Fails if the step that runs is past its Timeout or that of a step around it, or has long made no progress.
  void require_step_in_time() const;
  /// True if an isolated plugin has crashed or hung on it.
  bool has_ended_a_process() const { return Blame::ended_processes() != ended_before_; }
  void progress(std::uint64_t done, std::uint64_t total);
  /// The error's text, with the flow and the step.
  std::string locate(const Error& error) const;
  /// Stages its entry in the history.
  void record(Outcome outcome);

  Body& new_body();
  void free_body(const Body& spare);

  Transaction& transaction;
  const Offer* caller = nullptr;  ///< The plugin that it is handed to at this moment. See CallingPlugin.
  Input input;
  Frame frame;
  Position position;  ///< After a failure it stays where that was.
  std::string topic;  ///< Empty if no trigger was raised.
  Route route;        ///< The flows of that topic.
  Notes notes;
  Savepoints savepoints{transaction, notes};
  Clock::time_point deadline = Clock::time_point::max();
  std::optional<Position> failed_holder;  ///< That of the step whose held steps have just failed.
  Limit limit;
  Timings timings;
  OutageFindings outage_findings;
  Onlooker* onlooker = engine().onlooker;
  Rehearsal* rehearsal = nullptr;       ///< Null unless the run is only traced, and will not commit.
  OutageWatch* outage_watch = nullptr;  ///< That of the innermost Try which can give up.
  bool has_acted_outside = false;       ///< A step has ended that is not exactly once.
  bool has_chosen_its_way = false;      ///< A condition or a header has decided where it goes.
  /// What the lines to isolated plugins keep for as long as the run lasts, by the number of the line.
  std::map<std::uint64_t, std::shared_ptr<void>> kept_by_lines;

 private:
  void fill_headers();

  Origin* origin_;
  const std::uint64_t ended_before_ = Blame::ended_processes();
  QueueCursors own_cursors_;  // If it has no origin.
  std::vector<const Settings*> site_settings_;
  std::list<Body> spare_bodies_;
  const Step* last_aimed_in_ = nullptr;
  std::string flows_;
};

/// The table through which plugins call a Run.
extern const sluice_run_api run_api;

/// An intent that a plugin gives for its resource of this name.
Intent intent_from(sluice_host* owner, sluice_str name, const sluice_intent* given);

}  // namespace sluice::core
