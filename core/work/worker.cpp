#include "work/worker.hpp"

#include <fmt/format.h>

#include <bit>
#include <utility>

#include "base/pulse.hpp"
#include "base/shortage.hpp"
#include "config/due.hpp"
#include "work/callers.hpp"
#include "work/calling_plugin.hpp"
#include "work/failure.hpp"
#include "work/header_limit.hpp"
#include "work/interpreter.hpp"
#include "work/later.hpp"
#include "work/statistics.hpp"

namespace sluice::core {
namespace {

// After a failed speculation, this many runs wait for each answer. That is more than a batch, so the input at fault is
// among them. It also keeps a stream of bad input from having every batch run twice.
constexpr std::int64_t careful_stretch = 2048;

/// A batch that has speculated is run again after any failure. A step that acts outside would then do so twice, and a
/// Try could not tell whose failure it has met.
bool rules_out_speculation(const Route& route) {
  return std::ranges::any_of(route.flows, [](const auto& flow) { return !flow->repeats.empty() || flow->catches; });
}

void pass_on(Run& run, Trail trail) {
  // A run that only moves its input on raises no topic.
  const std::string_view topic = run.topic.empty() ? run.transaction.source() : std::string_view(run.topic);
  run.engine().hops.pass_on(run.input.key(), trail, topic, run.transaction.staged());
}

}  // namespace

const sluice_source_api Worker::source_api{
    .size = sizeof(sluice_source_api),
    .name = [](const sluice_source* self) { return abi::str(static_cast<const Worker&>(*self).config().name); },
    .wake =
        [](sluice_source* self, std::int64_t milliseconds, bool input_waits) {
          const Milliseconds delay = std::clamp<Milliseconds>(Milliseconds(milliseconds), {}, std::chrono::years(1));
          static_cast<Worker&>(*self).alarm_->ring_at(Clock::now() + delay, input_waits);
        },
    .set_workers =
        [](sluice_source* self, std::uint32_t count) {
          auto& worker = static_cast<Worker&>(*self);
          worker.instances_ = std::clamp(count, 1U, 64U);
          worker.source_.set_workers(worker.instances_);
        },
    .stopping =
        [](const sluice_source* self) {
          const auto& worker = static_cast<const Worker&>(*self);
          worker.watch_.note_adapter_alive();
          return worker.alarm_->stopped();
        },
    .report =
        [](sluice_source* self, sluice_str state, sluice_str problem) {
          if (auto& worker = static_cast<Worker&>(*self); !worker.errand_) {
            insist([&] { worker.status_->report(abi::view(state), abi::view(problem)); });
          }
        },
};

const sluice_source_facts_api Worker::facts_api{
    .size = sizeof(sluice_source_facts_api),
    .set =
        [](sluice_source* self, sluice_headers given, sluice_error* error) {
          return abi::guard(error, [&] {
            check_header_count(given.count);
            if (auto& worker = static_cast<Worker&>(*self); !worker.errand_) {
              worker.status_->set_facts(Headers(given));
            }
          });
        },
};

Worker::Worker(Source& source)
    : sluice_source{&source_api},
      source_(source),
      engine_(source.engine_),
      plan_(source.plan_),
      status_(std::make_shared<WorkerStatus>(engine_.log, plan_.config.name)),
      watch_(engine_.watches, plan_.config.name) {}

Worker::~Worker() = default;

template <class Function, class... Arguments>
void Worker::call(Function function, const InputLabel* input, Arguments... arguments) {
  if (function != nullptr) {
    const Blame blame(plan_.adapter.pin->plugin, plan_.config.type, input);
    // `read` is called inside another call of the adapter if that asks for the input.
    const bool before = std::exchange(in_adapter_, true);
    try {
      abi::call(function, instance_->get(), arguments...);
    } catch (...) {
      in_adapter_ = before;
      throw;
    }
    in_adapter_ = before;
  }
}

void Worker::work() noexcept {
  constexpr auto never = Clock::time_point::max();
  const Pulse pulse([this] { watch_.note_bytes_moved(); });
  auto due_at = Clock::now() + (source_.until_idle_ ? Milliseconds{} : config().startup_delay);
  while (Clock::now() < due_at && !alarm_->stopped()) {
    alarm_->wait(due_at);
  }
  while (!alarm_->stopped()) {
    take_unblocked();
    if (const auto now = Clock::now(); now >= retry_at_) {
      const bool due = now >= due_at;
      try_pass(due);
      // A poll that failed stays due. One that is late is not caught up with.
      if (due && failures_ == 0) {
        due_at = source_.until_idle_ ? never : now + config().interval;
      }
    }
    alarm_->wait(failures_ > 0 ? retry_at_ : std::min(due_at, waiting_.next_due(pass_began_)));
  }
  recall_scouts();
  end_instance();
}

void Worker::start_instance() {
  watch_.begin_batch(nullptr, engine_.plan.config()->host.step_timeout);
  watch_.begin("looks for input");
  if (instance_) {
    return;
  }
  instance_.emplace(plan_.adapter.pin, plan_.adapter->declaration, plan_.values);
  try {
    call(plan_.adapter->table.start, nullptr, static_cast<sluice_source*>(this));
  } catch (...) {
    end_instance();
    throw;
  }
}

void Worker::poll(bool due) { call(plan_.adapter->table.poll, nullptr, due); }

void Worker::end_instance() noexcept {
  instance_.reset();
  if (!errand_) {
    status_->clear_facts();
  }
}

void Worker::try_pass(bool due) noexcept {
  faults_.clear();
  try {
    while (!pass(due)) {
      faults_.clear();
    }
    failures_ = 0;
    retry_at_ = {};
    status_->note_success();
  } catch (...) {
    retry_at_ = Clock::now() + backoff(++failures_, engine_.max_backoff);
    insist([&] { faults_.insert(current_error().what()); });
  }
  watch_.rest();
  ring_to_give_up();
  if (!alarm_->stopped()) {
    insist([&] { publish(); });
  }
}

/// False if a batch that speculated has failed, so that its input must be offered again.
bool Worker::pass(bool due) {
  const sluice_adapter& adapter = plan_.adapter->table;
  pass_began_ = rewound_ = Clock::now();
  engine_.doubts.check_source(config().name, alarm_);
  start_instance();
  follow_plan();
  hear_scouts();
  send_scouts();
  waiting_.begin_pass(pass_began_, engine_.store.clock().elapsed());
  retrying_.clear();
  reached_end_ = false;
  // A folder is listed whole at each poll. Another source may offer an input only now and then.
  const bool lists_all = due && plan_.adapter->declaration.raw.gives == SLUICE_KIND_FILE;
  unoffered_ = lists_all ? engine_.attempts.keys_at(config().name) : std::set<Key>();
  poll(due);
  if (adapter.next == nullptr) {
    return true;
  }
  for (std::optional next = Next::go_on; next == Next::go_on && !alarm_->stopped();) {
    // Each batch goes on where the last one stopped. But a busy queue may never let the pass end, so it starts over
    // when the time has come for something that it has left behind.
    if (alarm_->has_rung() || Clock::now() >= waiting_.next_due(rewound_)) {
      rewound_ = Clock::now();
      take_unblocked();
      hear_scouts();
      send_scouts();
      waiting_.rewind(rewound_, engine_.store.clock().elapsed());
    }
    try {
      next = try_batch();
    } catch (...) {
      call_hooks();
      throw;
    }
    if (const std::exception_ptr failure = call_hooks()) {
      std::rethrow_exception(failure);
    }
    if (!next) {
      return false;
    }
  }
  waiting_.end_pass(reached_end_);
  if (reached_end_ && retrying_.empty() && !alarm_->expects_input()) {
    source_.failing_.note_none_left();
  }
  if (reached_end_ && !alarm_->expects_input()) {
    forget_vanished_input();
    forget_overtaking();
  }
  return true;
}

/// A file that has failed and is then taken away never comes to be done or parked, which would end its record. One that
/// the error store lists stays on record until an operator has dealt with that entry.
void Worker::forget_vanished_input() {
  Batch batch(engine_, alarm_);
  for (const Key& key : unoffered_) {
    Transaction transaction(batch, config().name);
    if (!engine_.store.read([&](Database& database) { return is_held(database, key); }) && transaction.claim(key)) {
      transaction.clear_attempts(key);
      transaction.keep();
    }
  }
  batch.commit();
}

std::optional<Worker::Next> Worker::try_batch() {
  Batch batch(engine_, alarm_);
  watch_.begin_batch(&batch, engine_.plan.config()->host.step_timeout);
  batch.allow_speculation(careful_runs_ <= 0);
  events_.look_for_subscribers(engine_);
  try {
    return run_batch(batch);
  } catch (const InDoubt&) {
    throw;
  } catch (...) {
    if (!batch.has_speculated()) {
      throw;
    }
    careful_runs_ = careful_stretch;
    return std::nullopt;
  }
}

void Worker::commit(Batch& batch) {
  watch_.begin("commits");
  try {
    batch.commit();
  } catch (...) {
    hooks_.note_decision(batch.decision());
    throw;
  }
  hooks_.note_decision(batch.decision());
}

/// A step's plugin may be unloaded before the batch ends. The adapter's cannot be, so only the adapter may have hooks.
void Worker::after_decision(sluice_decision_hook hook) {
  if (!in_adapter_) {
    throw failed("only an adapter can ask for the decision; a step can join a resource, whose `end` is told");
  }
  hooks_.add(hook);
}

std::exception_ptr Worker::call_hooks() noexcept {
  const Blame blame(plan_.adapter.pin->plugin, plan_.config.type);
  return hooks_.call_all();
}

Worker::Next Worker::run_batch(Batch& batch) {
  Next next = Next::go_on;
  ended_.clear();
  alone_.reset();
  has_used_endpoint_ = false;
  std::optional<Error> adapter_failure;
  try {
    for (; next == Next::go_on && !batch.full() && !alarm_->stopped(); --careful_runs_) {
      next = serve(batch);
      next = errand_ ? Next::end_pass : next;
    }
  } catch (...) {
    if (batch.has_speculated()) {
      throw;
    }
    adapter_failure = current_error();
  }
  try {
    commit(batch);
  } catch (const InDoubt&) {
    throw;
  } catch (...) {
    if (batch.has_speculated() || !trace_failed_commit(ended_.size())) {
      throw;
    }
    return Next::go_on;
  }
  count_outcomes();
  if (adapter_failure) {
    throw Error(*adapter_failure);
  }
  // A busy source may never end its pass, and must not go on showing a fault that is over, or hide a new one.
  if (!ended_.empty() && next == Next::go_on) {
    status_->note_success();
    publish();
  }
  return next;
}

void Worker::note_outcome(Run& run, Outcome outcome, const std::string& timings) {
  ended_.push_back({outcome, timings, outcome != Outcome::done ? cause_ : ""});
  // This is what an adapter's `due` is measured against. Input that is still at its source does not count, or each
  // new attempt would pass for an arrival.
  if (!config().due.empty() && outcome != Outcome::failed && outcome != Outcome::halted) {
    run.transaction.set_state_unreserved(Due::state_key(config().name), std::to_string(wall_time()));
    run.transaction.set_state_unreserved(Due::elapsed_key(config().name),
                                         std::to_string(engine_.store.clock().elapsed()));
  }
}

void Worker::count_outcomes() {
  for (const Ended& run : ended_) {
    engine_.statistics->count(config().name, run.outcome, run.timings);
    source_.failing_.count(run.outcome, run.cause);
    if (run.outcome == Outcome::done) {
      status_->count_good_run();
    }
  }
}

Worker::Next Worker::serve(Batch& batch) {
  Transaction transaction(batch, config().name);
  Run run(transaction, this);
  events_.note_start();
  hooks_.begin_run();
  waiting_.begin_run();
  watch_.begin("looks for input");
  run_began_ = Clock::now();
  std::optional<Error> failure;
  if (!pull(run, failure)) {
    reached_end_ = !run.transaction.gave_way();
    return Next::end_pass;
  }
  if (errand_ && spot_of(run.input).place != errand_->spot.place) {
    return Next::end_pass;
  }
  // The route is looked up after the input, so input that came after a change is never run under the old plan.
  if (!find_route(run)) {
    alarm_->ring();
    return Next::end_pass;
  }
  const Attempt attempt = recall_attempts(run);
  if (const auto next = put_off_for_attempt(run, attempt)) {
    return *next;
  }
  if (run.input.caller && !run.route.obstacle.empty()) {
    return refuse(run, unavailable(run.route.obstacle), {});
  }
  if (const auto next = put_off_for_topic(run)) {
    return *next;
  }
  events_.note_flows(run, run.route);
  if (rules_out_speculation(run.route)) {
    if (batch.has_speculated()) {
      alarm_->ring();
      return Next::end_pass;
    }
    batch.allow_speculation(false);
  }
  const Trail trail = engine_.hops.of(run.input.key());
  if (const auto refused = refusal(batch, attempt, trail.hops)) {
    // What tells of the failure, such as an event, must not be taken for the loop's next round.
    return fail(batch, run, *refused, {});
  }
  if (failure) {
    return fail(batch, run, *failure, trail);
  }
  try {
    mind_overtaking(run);
    if (!run.topic.empty()) {
      events_.started(run);
      interpret(run.route, run);
      events_.completed(run);
    }
    settle(run, false);
  } catch (...) {
    return fail(batch, run, current_error(), trail);
  }
  keep(run, trail);
  return Next::go_on;
}

/// False if other input was left waiting under an earlier plan, or for an outage that a Try now gives up on. That may
/// now go the same way, and must then go first.
bool Worker::find_route(Run& run) const {
  const auto plan = engine_.plan.get();
  run.route = run.topic.empty() ? Route{} : route_of(*plan, run);
  return errand_ || waiting_.is_empty() || (plan == plan_of_pass_.lock() && run_began_ < give_up_at_);
}

/// Why the input must not even be run, if it must not.
std::optional<Error> Worker::refusal(Batch& batch, const Attempt& attempt, int hops) const {
  if (attempt.crashes >= Attempt::crash_limit) {
    // It must be committed before another input can crash the host.
    batch.close();
    return failed(fmt::format("plugin {} crashed the host {} times on this input", attempt.blamed, attempt.crashes));
  }
  if (hops > 0) {
    if (const int most = engine_.plan.config()->host.max_hops; most != 0 && hops >= most) {
      return invalid(
          "it is in a loop: flows keep passing it back to one that it has been through. If that is meant, raise "
          "MaxHops");
    }
  }
  return std::nullopt;
}

void Worker::keep(Run& run, Trail trail) {
  if (!run.input.message) {
    run.transaction.forget_attempts(run.input.key());
  }
  if (run.position.flow != nullptr || (run.topic.empty() && run.input.is_identified())) {
    run.record(Outcome::done);
  }
  engine_.hops.forget(run.input.key());
  pass_on(run, trail);
  if (lone_runs_ > 0) {
    --lone_runs_;
    run.transaction.batch().close();
    if (run.input.message && can_pass_by(run) && !run.transaction.last_endpoint().empty()) {
      alone_ = {{Obstacle::Kind::endpoint, run.transaction.last_endpoint()}, spot_of(run.input)};
    }
  }
  run.transaction.keep();
  hooks_.note_input_taken();
  waiting_.note_success();
}

/// Gives the record of the run's input, and has the run go on in the turn of the first attempt.
Attempt Worker::recall_attempts(Run& run) {
  unoffered_.erase(run.input.key());
  retrying_.erase(run.input.key());
  Attempt attempt = engine_.attempts.of(run.input.label());
  if (attempt.turn != 0) {
    run.transaction.turn = attempt.turn;
  }
  run.transaction.standing = std::max(run.transaction.standing, attempt.standing);
  return attempt;
}

/// False at the end of the pass. A failure that concerns the input is left in `failure`, and any other is thrown.
bool Worker::pull(Run& run, std::optional<Error>& failure) {
  const sluice_kind gives = plan_.adapter->declaration.raw.gives;
  // An adapter that can give several kinds says in `next` which this is, or it counts as the first of them.
  if (gives != 0) {
    run.input.kind = sluice_kind{1} << std::countr_zero(gives);
  }
  bool found = true;
  try {
    const CallingPlugin calling(run, *plan_.adapter.pin);
    call(plan_.adapter->table.next, &run.input.label(), &run, &found);
  } catch (const Error& error) {
    if (!run.input.is_identified() && !run.transaction.gave_way()) {
      throw;
    }
    failure = error;
    found = !run.transaction.gave_way();
  }
  run.fix_input();
  return found;
}

Worker::Next Worker::fail(const Batch& batch, Run& run, const Error& error, Trail trail) {
  if (batch.has_speculated()) {
    throw Error(error);
  }
  if (run.input.caller && !run.transaction.gave_way()) {
    return refuse(run, error, trail);
  }
  if (error.kind() == ErrorKind::unavailable || run.transaction.gave_way()) {
    return hold(run, error);
  }
  watch_.begin("deals with a failure");
  try {
    cause_ = run.locate(error);
    // Input that halts its source fails for ever, and is told of once.
    const bool told = engine_.attempts.of(run.input.label()).halted;
    const auto stays = stage_failure(run, error, [&] { settle(run, true); });
    if (!told) {
      events_.failed(run, error, stays && !stays->halted && !stays->given_up);
    }
    pass_on(run, trail);
    run.transaction.keep();
    if (stays) {
      return put_off_for_attempt(run, *stays).value_or(Next::end_pass);
    }
    engine_.hops.forget(run.input.key());
    hooks_.note_input_taken();
    return Next::go_on;
  } catch (...) {
    return hold(run, current_error());
  }
}

/// A sender who waits is told of the failure, and may send the input again. So the host must not run it later as well.
Worker::Next Worker::refuse(Run& run, const Error& error, Trail trail) {
  cause_ = run.locate(error);
  stage_refusal(run, error);
  events_.failed(run, error, false);
  pass_on(run, trail);
  run.transaction.keep();
  engine_.hops.forget(run.input.key());
  hooks_.note_input_taken();
  return Next::go_on;
}

void Worker::read(Run& run) {
  const CallingPlugin calling(run, *plan_.adapter.pin);
  call(plan_.adapter->table.read, &run.input.label(), &run);
}

void Worker::settle(Run& run, bool set_aside) {
  const CallingPlugin calling(run, *plan_.adapter.pin);
  call(plan_.adapter->table.settle, &run.input.label(), &run, set_aside);
}

void Worker::publish() {
  if (errand_) {
    return;
  }
  Reasons reasons{.faults = faults_, .pauses = {}};
  waiting_.add_reasons(reasons);
  status_->set_reasons(std::move(reasons));
}

}  // namespace sluice::core
