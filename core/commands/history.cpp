#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "commands/groups.hpp"
#include "control/listing.hpp"
#include "host/host.hpp"
#include "store/history_table.hpp"
#include "work/timings.hpp"

namespace sluice::core {
namespace {

std::int64_t moment(const Call& call, const std::string& name, std::int64_t fallback) {
  if (!call.has(name)) {
    return fallback;
  }
  if (const auto ago = parse_duration(call.text(name))) {
    return wall_time() - ago->count();
  }
  if (const auto time = parse_time(call.text(name))) {
    return *time;
  }
  throw usage_error(fmt::format("--{}: \"{}\" is neither a time such as 2026-03-01T08:00 nor an age such as 2h", name,
                                call.text(name)));
}

Json steps_of_run(const HistoryEntry& entry) {
  Json steps = Json::array();
  std::string_view flow;
  read_timings(
      entry.timings, [&](std::string_view name) { flow = name; },
      [&](const StepTiming& step) {
        steps.push_back({{"flow", step.flow.empty() ? flow : step.flow},
                         {"step", step.name},
                         {"microseconds", step.microseconds},
                         {"failed", step.failures > 0},
                         {"depth", step.depth},
                         {"runs", step.runs},
                         {"failures", step.failures},
                         {"calls", step.calls.empty() ? Json() : Json(step.calls)}});
      });
  return steps;
}

/// A line for the run, and one for each of its steps.
std::string outline_of(const HistoryEntry& entry) {
  std::string text =
      printable(fmt::format("{} {} {} {}", format_time(entry.time), entry.name, entry.outcome, entry.detail)) + '\n';
  read_timings(
      entry.timings, [&](std::string_view flow) { text += fmt::format("  flow {}\n", printable(flow)); },
      [&](const StepTiming& step) {
        std::string line(step.name);
        line += step.calls.empty() ? "" : fmt::format(" (calls {})", step.calls);
        line += fmt::format(": {:.3f} ms", static_cast<double>(step.microseconds) / 1000);
        line += step.runs == 1 ? "" : fmt::format(", {} runs", step.runs);
        line += step.failures == 0 ? "" : fmt::format(", {} failed", step.failures);
        text.append(4 + 2 * static_cast<std::size_t>(step.depth), ' ').append(printable(line)) += '\n';
      });
  return text;
}

Json describe(std::int64_t number, const HistoryEntry& entry) {
  return {{"number", number},
          {"time", format_time(entry.time)},
          {"name", entry.name},
          {"source", entry.source},
          {"flows", entry.flows},
          {"outcome", entry.outcome},
          {"detail", entry.detail},
          {"transaction_id", entry.transaction},
          {"microseconds", entry.microseconds},
          {"steps", steps_of_run(entry)}};
}

void history(Call& call) {
  Store& store = call.host->engine().store;
  const HistoryQuery query{.text = call.text("name"),
                           .since = moment(call, "since", 0),
                           .until = moment(call, "until", INT64_MAX),
                           .before = call.has("before") ? call.number("before") : INT64_MAX,
                           .limit = call.number("limit")};
  Listing runs(call, {"time", "name", "flows", "outcome", "transaction_id", "detail"});
  for (const std::int64_t number : store.read([&](Database& database) { return find_history(database, query); })) {
    // The oldest runs make room for new ones meanwhile.
    const auto entry = store.read([&](Database& database) { return history_entry(database, number); });
    if (entry && call.has("steps") && !call.json) {
      call.console.print(outline_of(*entry));
    } else if (entry) {
      runs.add(describe(number, *entry));
    }
  }
  runs.finish();
}

}  // namespace

void add_history_commands(Commands& commands) {
  commands.push_back({"history",
                      "Find runs by file name, transaction id or time: where is my file?",
                      Command::Needs::home,
                      {argument("name", "A name, in which * and ? stand for any text, or a transaction id.", 0),
                       option("since", "A time such as 2026-03-01T08:00 (local, or with Z), or an age such as 2h."),
                       option("until", "The same, for the end."),
                       number_option("before", "Only the runs before that of this number, as --json shows it.", ""),
                       number_option("limit", "Show only this many of the newest.", "50"),
                       flag("steps", "Show each run's steps, with their times. --json always has them.")},
                      history,
                      "A name also finds the other runs of its transactions."});
}

}  // namespace sluice::core
