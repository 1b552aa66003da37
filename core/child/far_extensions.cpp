// The host's extensions, as an isolated plugin sees them. Each of core/plugins/host_api.cpp has its like here.
#include <sluice/extensions/callers.h>
#include <sluice/extensions/commands.h>

#include "base/crash_point.hpp"
#include "child/child_line.hpp"
#include "child/guest.hpp"

namespace sluice::child {
namespace {

using wire::Here;
using wire::HostCalls;
using enum Passage;

/// For a call of HostCalls on the line of a run.
template <auto member, class... Arguments>
sluice_status on_run(sluice_run* run, sluice_error* error, Arguments... arguments) {
  return abi::guard(error, [&] { wire::ask<member>(line_for(run), Here(), run, arguments...); });
}

constexpr sluice_batches_api far_batches{
    .size = sizeof(sluice_batches_api),
    .after_decision =
        [](sluice_run* run, sluice_decision_hook hook, sluice_error* error) {
          return on_run<&HostCalls::after_decision>(run, error, hook_of(hook.self, hook.decided));
        },
    .end_batch = forward<&sluice_batches_api::end_batch>,
    .begin_batch = forward<&sluice_batches_api::begin_batch>,
};

constexpr sluice_callers_api far_callers{
    .size = sizeof(sluice_callers_api),
    .set_caller =
        [](sluice_run* run, const sluice_caller* caller, sluice_error* error) {
          return on_run<&HostCalls::set_caller>(run, error, caller->input_id, hook_of(caller->self, caller->refuse));
        },
};

constexpr sluice_clock_api far_clock{
    .size = sizeof(sluice_clock_api),
    .running = forward<&sluice_clock_api::running>,
    .elapsed = forward<&sluice_clock_api::elapsed>,
    .settled = forward<&sluice_clock_api::settled>,
};

constexpr sluice_commands_api far_commands{
    .size = sizeof(sluice_commands_api),
    .invoke = [](sluice_host*, const sluice_command_request*, sluice_command_output, sluice_sink,
                 sluice_error* error) { return refuse_in_isolation("run commands", error); },
    .stage = [](sluice_run*, const sluice_command_request*, sluice_str,
                sluice_error* error) { return refuse_in_isolation("run commands", error); },
};

constexpr sluice_deadlines_api far_deadlines{
    .size = sizeof(sluice_deadlines_api),
    .limit = forward<&sluice_deadlines_api::limit>,
    .time_left = forward<&sluice_deadlines_api::time_left>,
    .wait_for_state = forward<&sluice_deadlines_api::wait_for_state>,
    .add_intent_after = forward<&sluice_deadlines_api::add_intent_after>,
    .expect_silence = forward<&sluice_deadlines_api::expect_silence>,
};

constexpr sluice_endpoints_api far_endpoints{
    .size = sizeof(sluice_endpoints_api),
    .need = forward<&sluice_endpoints_api::need>,
    .wait_alone = forward<&sluice_endpoints_api::wait_alone>,
};

constexpr sluice_history_api far_history{sizeof(sluice_history_api), forward<&sluice_history_api::add>};

constexpr sluice_isolation_api far_isolation{
    .size = sizeof(sluice_isolation_api),
    .need =
        [](sluice_host* host, sluice_right right, sluice_str what, sluice_error* error) {
          return abi::guard(error, [&] { Guest::the_one().tell<&sluice_isolation_api::need>(host, right, what); });
        },
};

constexpr sluice_lanes_api far_lanes{sizeof(sluice_lanes_api), forward<&sluice_lanes_api::progress>};

constexpr sluice_later_api far_later{
    .size = sizeof(sluice_later_api),
    .address_of_steps = forward<&sluice_later_api::address_of_steps, changing>,
    .visit_input = forward<&sluice_later_api::visit_input, changing>,
    .locate = forward<&sluice_later_api::locate>,
    .hand_over = forward<&sluice_later_api::hand_over>,
};

constexpr sluice_notices_api far_notices{sizeof(sluice_notices_api), forward<&sluice_notices_api::set>};

constexpr sluice_occasions_api far_occasions{
    .size = sizeof(sluice_occasions_api),
    .input = forward<&sluice_occasions_api::input>,
    .place = forward<&sluice_occasions_api::place>,
};

constexpr sluice_planned_steps_api far_planned_steps{sizeof(sluice_planned_steps_api),
                                                     forward<&sluice_planned_steps_api::each>};

sluice_str failure(const sluice_run* handle) {
  FarRun& run = *const_cast<FarRun*>(static_cast<const FarRun*>(handle));
  std::string reason;
  wire::call<&HostCalls::failure>(run.line, Here(), &run, &reason);
  if (run.failure != reason) {
    run.failure = reason;
  }
  return abi::str(run.failure);
}

constexpr sluice_receipts_api far_receipts{
    .size = sizeof(sluice_receipts_api),
    .accept_expired = forward<&sluice_receipts_api::accept_expired>,
    .forget_header = forward<&sluice_receipts_api::forget_header, changing>,
    .has_flows = forward<&sluice_receipts_api::has_flows>,
    .failure = failure,
    .mark_puts = forward<&sluice_receipts_api::mark_puts>,
    .report_commands = forward<&sluice_receipts_api::report_commands>,
};

constexpr sluice_savepoints_api far_savepoints{
    .size = sizeof(sluice_savepoints_api),
    .mark = forward<&sluice_savepoints_api::mark>,
    .undo_to = forward<&sluice_savepoints_api::undo_to, changing>,
    .release = forward<&sluice_savepoints_api::release>,
};

constexpr sluice_settings_api far_settings{
    .size = sizeof(sluice_settings_api),
    .declare = [](sluice_host*, const sluice_declaration* settings,
                  sluice_error* error) { return abi::guard(error, [&] { Guest::the_one().add_settings(settings); }); },
    .need =
        [](sluice_host* host, sluice_need what, sluice_str name, sluice_error* error) {
          return abi::guard(error, [&] { Guest::the_one().tell<&sluice_settings_api::need>(host, what, name); });
        },
    .posts =
        [](sluice_host* host, sluice_str topic, sluice_error* error) {
          return abi::guard(error, [&] { Guest::the_one().tell<&sluice_settings_api::posts>(host, topic); });
        },
    .read = [](sluice_host*, void** instance,
               sluice_error* error) { return forward<&HostCalls::read_settings>(Here(), instance, error); },
    .each_value = [](sluice_host*, sluice_meaning, sluice_site_value_visitor,
                     sluice_error* error) { return refuse_in_isolation("read the settings of others", error); },
};

constexpr sluice_site_files_api far_site_files{
    .size = sizeof(sluice_site_files_api),
    .config_text = [](sluice_host*, sluice_sink,
                      sluice_error* error) { return refuse_in_isolation("read the configuration", error); },
    .read_xml = forward<&sluice_site_files_api::read_xml>,
};

constexpr sluice_source_facts_api far_source_facts{sizeof(sluice_source_facts_api),
                                                   forward<&sluice_source_facts_api::set>};

constexpr sluice_steps_api far_steps{
    .size = sizeof(sluice_steps_api),
    .run_held =
        [](sluice_run* run, const sluice_item* item, sluice_error* error) {
          const sluice_status status = on_run<&HostCalls::run_held>(run, error, wire::Maybe<const sluice_item*>{item});
          line_for(run).begin_era();
          return status;
        },
    .compute = forward<&sluice_steps_api::compute, changing>,
    .blame_line = [](sluice_run* run, std::uint32_t line) { forward<&HostCalls::blame_line>(Here(), {run}, line); },
    .count_twins = forward<&sluice_steps_api::count_twins, changing>,
};

constexpr sluice_storage_api far_storage{
    .size = sizeof(sluice_storage_api),
    .scan_state = forward<&sluice_storage_api::scan_state>,
    .scan_queues = forward<&sluice_storage_api::scan_queues>,
};

constexpr sluice_targets_api far_targets{sizeof(sluice_targets_api), forward<&sluice_targets_api::aim>};

constexpr sluice_tasks_api far_tasks{
    .size = sizeof(sluice_tasks_api),
    .add =
        [](sluice_host*, const sluice_task* task, std::uint64_t* id, sluice_error* error) {
          return forward<&HostCalls::add_task>(Here(), task->name, task->interval, hook_of(task->self, task->run), id,
                                               error);
        },
    .wake = forward<&sluice_tasks_api::wake>,
    .remove = [](sluice_host*, std::uint64_t id) { forward<&HostCalls::remove_task>(Here(), id); },
    .expect = forward<&sluice_tasks_api::expect>,
};

/// It is the host that a crash point kills, and this process with it.
void pass_crash_point(sluice_str name) {
  if (core::has_crash_points()) {
    forward<&sluice_testing_api::crash_point>(name);
  }
}

constexpr sluice_testing_api far_testing{sizeof(sluice_testing_api), pass_crash_point};

constexpr sluice_tracing_api far_tracing{
    .size = sizeof(sluice_tracing_api),
    .is_held_back = forward<&sluice_tracing_api::is_held_back>,
    .would =
        [](sluice_run* run, sluice_str what, const sluice_body* content, sluice_error* error) {
          return on_run<&HostCalls::would>(run, error, what, wire::Maybe<const sluice_body*>{content});
        },
};

}  // namespace

const void* far_extension(std::string_view name) {
  static constexpr std::pair<std::string_view, const void*> extensions[] = {
      {SLUICE_BATCHES, &far_batches},
      {SLUICE_CALLERS, &far_callers},
      {SLUICE_CLOCK, &far_clock},
      {SLUICE_COMMANDS, &far_commands},
      {SLUICE_DEADLINES, &far_deadlines},
      {SLUICE_ENDPOINTS, &far_endpoints},
      {SLUICE_HISTORY, &far_history},
      {SLUICE_ISOLATION, &far_isolation},
      {SLUICE_LANES, &far_lanes},
      {SLUICE_LATER, &far_later},
      {SLUICE_NOTICES, &far_notices},
      {SLUICE_OCCASIONS, &far_occasions},
      {SLUICE_PLANNED_STEPS, &far_planned_steps},
      {SLUICE_RECEIPTS, &far_receipts},
      {SLUICE_SAVEPOINTS, &far_savepoints},
      {SLUICE_SETTINGS, &far_settings},
      {SLUICE_SITE_FILES, &far_site_files},
      {SLUICE_SOURCE_FACTS, &far_source_facts},
      {SLUICE_STEPS, &far_steps},
      {SLUICE_STORAGE, &far_storage},
      {SLUICE_TARGETS, &far_targets},
      {SLUICE_TASKS, &far_tasks},
      {SLUICE_TESTING, &far_testing},
      {SLUICE_TRACING, &far_tracing},
  };
  const auto* found = std::ranges::find(extensions, name, &std::pair<std::string_view, const void*>::first);
  return found != std::end(extensions) ? found->second : nullptr;
}

}  // namespace sluice::child
