// Every function that can be called across a line. A function's place in this list is its number on the wire.
#pragma once

#include <sluice/extensions/batches.h>
#include <sluice/extensions/clock.h>
#include <sluice/extensions/deadlines.h>
#include <sluice/extensions/endpoints.h>
#include <sluice/extensions/isolation.h>
#include <sluice/extensions/lanes.h>
#include <sluice/extensions/notices.h>
#include <sluice/extensions/occasions.h>
#include <sluice/extensions/planned_steps.h>
#include <sluice/extensions/receipts.h>
#include <sluice/extensions/savepoints.h>
#include <sluice/extensions/settings.h>
#include <sluice/extensions/site_files.h>
#include <sluice/extensions/source_facts.h>
#include <sluice/extensions/targets.h>
#include <sluice/extensions/tasks.h>
#include <sluice/extensions/tracing.h>
#include <sluice/services/confirmation.h>
#include <sluice/services/functions.h>
#include <sluice/services/local_files.h>

#include "wire/abi_fields.hpp"
#include "wire/own_tables.hpp"

namespace sluice::wire {

template <auto... members>
struct Members {
  static constexpr std::size_t count = sizeof...(members);
};

// clang-format off

/// These are given their arguments as they come.
using PlainCalls = Members<
    // Served by the host.
    &sluice_run_api::set_kind, &sluice_run_api::set_header, &sluice_run_api::remove_header, &sluice_run_api::set_note,
    &sluice_run_api::read_input, &sluice_run_api::visit_input, &sluice_run_api::on_failure,
    &sluice_run_api::set_dead_letter_queue, &sluice_run_api::put, &sluice_run_api::take, &sluice_run_api::browse,
    &sluice_run_api::park, &sluice_run_api::get_state, &sluice_run_api::set_state, &sluice_run_api::list_state,
    &sluice_run_api::staging_name, &sluice_run_api::add_intent, &sluice_run_api::reserve_target, &sluice_run_api::post,
    &sluice_run_api::trace, &sluice_run_api::finish_flow, &sluice_run_api::progress, &sluice_run_api::claim,
    &sluice_run_api::take_input, &sluice_run_api::identify, &sluice_run_api::raise, &sluice_run_api::enlist,
    &sluice_run_api::speculate,
    &sluice_body_api::length, &sluice_body_api::read, &sluice_body_api::clear, &sluice_body_api::append,
    &sluice_body_api::append_body,
    &sluice_host_api::log, &sluice_host_api::site, &sluice_host_api::setting, &sluice_host_api::inside_roots,
    &sluice_host_api::find_queue, &sluice_host_api::send, &sluice_host_api::post, &sluice_host_api::transact,
    &sluice_host_api::stopping, &sluice_host_api::sections, &sluice_host_api::has_doubts,
    &sluice_source_api::wake, &sluice_source_api::set_workers, &sluice_source_api::stopping, &sluice_source_api::report,
    &sluice_call_api::wants_json, &sluice_call_api::print, &sluice_call_api::report, &sluice_call_api::read,
    &sluice_batches_api::end_batch, &sluice_batches_api::begin_batch,
    &sluice_clock_api::running, &sluice_clock_api::elapsed, &sluice_clock_api::settled,
    &sluice_deadlines_api::limit, &sluice_deadlines_api::time_left, &sluice_deadlines_api::wait_for_state,
    &sluice_deadlines_api::add_intent_after, &sluice_deadlines_api::expect_silence,
    &sluice_endpoints_api::need, &sluice_endpoints_api::wait_alone,
    &sluice_history_api::add,
    &sluice_isolation_api::need,
    &sluice_lanes_api::progress,
    &sluice_later_api::address_of_steps, &sluice_later_api::visit_input, &sluice_later_api::locate,
    &sluice_later_api::hand_over,
    &sluice_notices_api::set,
    &sluice_occasions_api::input, &sluice_occasions_api::place,
    &sluice_planned_steps_api::each,
    &sluice_receipts_api::accept_expired, &sluice_receipts_api::forget_header, &sluice_receipts_api::has_flows,
    &sluice_receipts_api::mark_puts, &sluice_receipts_api::report_commands,
    &sluice_savepoints_api::mark, &sluice_savepoints_api::undo_to, &sluice_savepoints_api::release,
    &sluice_settings_api::need, &sluice_settings_api::posts,
    &sluice_site_files_api::read_xml,
    &sluice_source_facts_api::set,
    &sluice_steps_api::compute, &sluice_steps_api::count_twins,
    &sluice_storage_api::scan_state, &sluice_storage_api::scan_queues,
    &sluice_targets_api::aim,
    &sluice_tasks_api::wake, &sluice_tasks_api::expect,
    &sluice_testing_api::crash_point,
    &sluice_tracing_api::is_held_back,
    &Registration::add_activity, &Registration::add_adapter, &Registration::add_command, &Registration::add_settings,
    &Registration::add_resource, &Registration::add_service, &Registration::need_service,
    &HostCalls::look_again, &HostCalls::note, &HostCalls::failure, &HostCalls::new_body, &HostCalls::free_body,
    &HostCalls::copy_to, &HostCalls::append_file, &HostCalls::join, &HostCalls::run_held, &HostCalls::blame_line,
    &HostCalls::would, &HostCalls::after_decision, &HostCalls::set_caller, &HostCalls::subscribe,
    &HostCalls::unsubscribe, &HostCalls::add_task, &HostCalls::remove_task, &HostCalls::acquire, &HostCalls::release,
    &HostCalls::read_settings,
    // Served by the plugin's process.
    &sluice_activity::run,
    &sluice_adapter::start, &sluice_adapter::poll, &sluice_adapter::next, &sluice_adapter::read, &sluice_adapter::settle,
    &sluice_command::run,
    &sluice_resource::end_run, &sluice_resource::prepare, &sluice_resource::end, &sluice_resource::ticket,
    &sluice_resource::commit, &sluice_resource::mark, &sluice_resource::undo_to, &sluice_resource::release,
    &ChildCalls::identify, &ChildCalls::declare, &ChildCalls::start, &ChildCalls::destroy, &ChildCalls::create,
    &ChildCalls::destroy_instance, &ChildCalls::gives_of, &ChildCalls::collect_metrics, &ChildCalls::handle_event,
    &ChildCalls::run_task, &ChildCalls::decided, &ChildCalls::refuse>;

/// The first parameter of these is their table's `self`. The end that has the table fills it in.
using SelfCalls = Members<
    // Served by the plugin's process.
    &sluice_resource::begin, &sluice_resource::complete, &sluice_resource::tidy, &sluice_resource::sweep,
    &sluice_resource::resolve,
    // Served by the end that has the service's provider.
    &sluice_confirmation::retire,
    &sluice_format::check, &sluice_format::decode, &sluice_format::records, &sluice_format::encode,
    &sluice_functions::call,
    &sluice_http::check, &sluice_http::send,
    &sluice_local_files::write>;

// clang-format on

/// The optional functions of the tables that a plugin registers, in the order of the bits of a Presence.
using AdapterFunctions = Members<&sluice_adapter::start, &sluice_adapter::poll, &sluice_adapter::next,
                                 &sluice_adapter::read, &sluice_adapter::settle>;
using ResourceFunctions =
    Members<&sluice_resource::begin, &sluice_resource::end_run, &sluice_resource::prepare, &sluice_resource::end,
            &sluice_resource::complete, &sluice_resource::tidy, &sluice_resource::sweep, &sluice_resource::ticket,
            &sluice_resource::commit, &sluice_resource::resolve, &sluice_resource::mark, &sluice_resource::undo_to,
            &sluice_resource::release>;

/// The place of the first that is true, or their number.
template <class... Flags>
constexpr std::uint16_t first_true(Flags... flags) {
  std::uint16_t place = 0;
  for (const bool flag : {flags...}) {
    if (flag) {
      break;
    }
    ++place;
  }
  return place;
}

template <auto member, auto... members>
constexpr std::uint16_t place_in(Members<members...> /*list*/) {
  return first_true(std::is_same_v<Members<member>, Members<members>>...);
}

template <class Table, auto... members>
Presence presence_in(const Table& table, Members<members...> list) {
  return ((table.*members != nullptr ? Presence{1} << place_in<members>(list) : 0) | ...);
}

template <auto member, class List>
bool is_present(Presence presence, List list) {
  return (presence >> place_in<member>(list) & 1U) != 0;
}

template <class Table, class Result, class... Parameters>
Table table_type(Result (*Table::*member)(Parameters...));
template <class Table, class Result, class... Parameters>
Result result_type(Result (*Table::*member)(Parameters...));

template <auto member>
using TableOf = decltype(table_type(member));
template <auto member>
using ResultOf = decltype(result_type(member));

template <class Table, auto... plain, auto... with_self>
constexpr std::uint16_t first_of_table(Members<plain...> /*one*/, Members<with_self...> /*other*/) {
  return first_true(std::is_same_v<Table, TableOf<plain>>..., std::is_same_v<Table, TableOf<with_self>>...);
}

/// A number for each type of table.
template <class Table>
constexpr std::uint16_t table_sort = first_of_table<Table>(PlainCalls(), SelfCalls());

template <auto member>
constexpr bool takes_self = place_in<member>(SelfCalls()) < SelfCalls::count;

template <auto member>
Writer begin_call(Line& line, std::uint32_t table) {
  static_assert(takes_self<member> || place_in<member>(PlainCalls()) < PlainCalls::count, "it is not in the list");
  constexpr std::size_t number =
      takes_self<member> ? PlainCalls::count + place_in<member>(SelfCalls()) : place_in<member>(PlainCalls());
  Writer call(line);
  call(static_cast<std::uint16_t>(number), table);
  return call;
}

/// How a function is called at the other end. For one of the SelfCalls, the arguments lack `self`.
template <auto member, class Function = std::remove_reference_t<decltype(std::declval<TableOf<member>>().*member)>,
          bool with_self = takes_self<member>>
struct Far;

template <auto member, class Result, class... Parameters>
struct Far<member, Result (*)(Parameters...), false> {
  static Result call(Line& line, std::uint32_t table, Parameters... arguments) {
    Writer out = begin_call<member>(line, table);
    return invoke<Result>(out, arguments...);
  }

  static void post(Line& line, Parameters... arguments) {
    Writer out = begin_call<member>(line, 0);
    out(arguments...);
    line.post(out);
  }
};

template <auto member, class Result, class... Parameters>
struct Far<member, Result (*)(void*, Parameters...), true> : Far<member, Result (*)(Parameters...), false> {};

/// For a function whose table exists only once.
template <auto member, class... Arguments>
ResultOf<member> call(Line& line, Arguments... arguments) {
  return Far<member>::call(line, 0, arguments...);
}

/// The same for a C++ caller, who gives no sluice_error and is thrown the failure.
template <auto member, class... Arguments>
void ask(Line& line, Arguments... arguments) {
  abi::call([&](auto... all) { return call<member>(line, all...); }, arguments...);
}

/// Serves the call that `in` holds.
void answer_call(Reader& in, Writer& out, bool is_posted);

}  // namespace sluice::wire
