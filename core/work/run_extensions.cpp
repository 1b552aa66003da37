#include "work/run_extensions.hpp"

#include "work/calling_plugin.hpp"
#include "work/plugins_delay.hpp"
#include "work/rehearsal.hpp"
#include "work/run.hpp"

namespace sluice::core {
namespace {

Run& run_of(sluice_run* run) { return *static_cast<Run*>(run); }

sluice_status aim(sluice_run* run, sluice_str target, bool replaces, sluice_error* error) {
  return abi::guard(error, [&] { run_of(run).aim(std::string(abi::view(target)), replaces); });
}

sluice_status need(sluice_run* run, sluice_str endpoint, sluice_error* error) {
  return abi::guard(error, [&] {
    if (Rehearsal* rehearsal = run_of(run).rehearsal) {
      rehearsal->before_use_of(abi::view(endpoint));
    }
    run_of(run).transaction.need(abi::view(endpoint));
  });
}

Headers values_of(const Step& step, const Run& run) {
  const auto& params = step.activity->declaration.params;
  Headers values;
  for (const Value& value : step.values) {
    values.set({params[value.param].name + value.suffix, value.text});
  }
  for (std::size_t place = 0; place < params.size(); ++place) {
    // What the adapter or a mapping gives outranks the step's own value, unless the step insists on that.
    const Setting* setting = run.site_setting(params[place].name);
    if (setting != nullptr && !step.insists_on(place)) {
      values.set({params[place].name, setting->value});
    }
    if (params[place].has(SLUICE_PARAM_SECRET) || (setting != nullptr && setting->secret)) {
      values.remove(params[place].name);
    }
  }
  return values;
}

/// `is_sure` says that these steps are run whenever their flow is.
void show_steps(const std::vector<Step>& steps, bool is_sure, const Run& run, sluice_event_handler handler) {
  for (const Step& step : steps) {
    const bool surely_runs = is_sure && !step.text->when;
    if (step.activity) {
      Headers values = values_of(step, run);
      if (!surely_runs || !step.computed.empty()) {
        values.set({"When", "true", HeaderType::boolean});
      }
      const auto raw = values.to_abi();
      abi::call(handler.handle, handler.self, abi::str(step.activity->declaration.name),
                sluice_headers{raw.data(), raw.size()});
    }
    show_steps(step.steps, false, run, handler);
    if (step.called) {
      show_steps(step.called->steps, surely_runs, run, handler);
    }
  }
}

sluice_status each_planned_step(sluice_run* handle, sluice_event_handler handler, sluice_error* error) {
  return abi::guard(error, [&] {
    const Run& run = *static_cast<Run*>(handle);
    for (const auto& flow : run.route.flows) {
      if (flow->file->when && !flow->file->when->matches(run.input.headers, run.topic)) {
        continue;
      }
      show_steps(flow->steps, true, run, handler);
    }
  });
}

sluice_status after_decision(sluice_run* run, sluice_decision_hook hook, sluice_error* error) {
  return abi::guard(error, [&] {
    if (hook.decided == nullptr) {
      throw failed("the hook lacks its function");
    }
    run_of(run).after_decision(hook);
  });
}

sluice_status begin_batch(sluice_run* run, sluice_error* error) {
  return abi::guard(error, [&] { run_of(run).transaction.require_new_batch(); });
}

sluice_status mark(sluice_run* run, std::uint64_t* savepoint, sluice_error* error) {
  return abi::guard(error, [&] { *savepoint = run_of(run).savepoints.mark(); });
}

sluice_status undo_to(sluice_run* run, std::uint64_t savepoint, sluice_error* error) {
  return abi::guard(error, [&] { run_of(run).savepoints.undo_to(savepoint); });
}

/// The run's deadline, or the moment after so many milliseconds if that is earlier.
Clock::time_point deadline_within(const Run& run, std::int64_t milliseconds) {
  return std::min(run.nearest_deadline(), Clock::now() + plugins_delay(milliseconds));
}

void limit(sluice_run* run, std::int64_t milliseconds) {
  run_of(run).deadline = std::min(run_of(run).deadline, Clock::now() + plugins_delay(milliseconds));
}

std::int64_t time_left(const sluice_run* run) {
  const Clock::time_point deadline = static_cast<const Run*>(run)->nearest_deadline();
  if (deadline == Clock::time_point::max()) {
    return INT64_MAX;
  }
  return std::max<std::int64_t>(std::chrono::ceil<Milliseconds>(deadline - Clock::now()).count(), 0);
}

sluice_status wait_for_state(sluice_run* run, sluice_str key, std::int64_t milliseconds, bool* reserved,
                             sluice_error* error) {
  return abi::guard(error, [&] {
    const auto deadline = deadline_within(run_of(run), milliseconds);
    *reserved = run_of(run).transaction.wait_to_reserve(Key::state(key_in_reach(run_of(run), key)), deadline);
  });
}

sluice_status add_intent_after(sluice_run* run, sluice_host* owner, sluice_str resource, const sluice_intent* given,
                               std::int64_t milliseconds, sluice_error* error) {
  return abi::guard(error, [&] {
    Intent intent = intent_from(owner, resource, given);
    if (milliseconds > 0) {
      // The clock counts whole milliseconds, and this one may be nearly over.
      intent.not_before = run_of(run).engine().store.clock().elapsed() + plugins_delay(milliseconds).count() + 1;
    }
    run_of(run).add_intent(std::move(intent));
  });
}

sluice_status add_entry(sluice_run* run, const sluice_history_entry* given, sluice_error* error) {
  return abi::guard(error, [&] {
    const sluice_history_entry entry = copy_sized(given);
    const std::string_view outcome = abi::view(entry.outcome);
    if (outcome.empty() || outcome.size() > 32 ||
        outcome.find_first_not_of("abcdefghijklmnopqrstuvwxyz-") != std::string_view::npos) {
      throw failed("an outcome for the history has 1 to 32 lower-case letters and '-'");
    }
    run_of(run).transaction.record({.name = std::string(abi::view(entry.name)),
                                    .transaction = std::string(abi::view(entry.transaction)),
                                    .outcome = std::string(outcome),
                                    .detail = std::string(abi::view(entry.detail).substr(0, 4000))});
  });
}

}  // namespace

const sluice_batches_api batches_api{
    .size = sizeof(sluice_batches_api),
    .after_decision = after_decision,
    .end_batch = [](sluice_run* run) { run_of(run).transaction.batch().close(); },
    .begin_batch = begin_batch,
};

const sluice_savepoints_api savepoints_api{
    .size = sizeof(sluice_savepoints_api),
    .mark = mark,
    .undo_to = undo_to,
    .release = [](sluice_run* run, std::uint64_t savepoint) { run_of(run).savepoints.release(savepoint); },
};

const sluice_deadlines_api deadlines_api{
    .size = sizeof(sluice_deadlines_api),
    .limit = limit,
    .time_left = time_left,
    .wait_for_state = wait_for_state,
    .add_intent_after = add_intent_after,
    .expect_silence = [](sluice_run* run,
                         std::int64_t milliseconds) { run_of(run).expect_silence(plugins_delay(milliseconds)); },
};

const sluice_endpoints_api endpoints_api{
    .size = sizeof(sluice_endpoints_api),
    .need = need,
    .wait_alone = [](sluice_run* run) { run_of(run).transaction.wait_alone(); },
};

const sluice_history_api history_api{sizeof(sluice_history_api), add_entry};
const sluice_targets_api targets_api{sizeof(sluice_targets_api), aim};
const sluice_planned_steps_api planned_steps_api{sizeof(sluice_planned_steps_api), each_planned_step};

}  // namespace sluice::core
