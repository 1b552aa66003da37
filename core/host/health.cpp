// A problem is whatever keeps input from moving, or has the host run on something other than its files.
#include <fmt/format.h>

#include "host/host.hpp"
#include "host/silence.hpp"
#include "store/error_table.hpp"
#include "store/queue_table.hpp"

namespace sluice::core {
namespace {

void add_troubles(const PluginStatus& plugin, Health& health) {
  if (!plugin.note.empty()) {
    (plugin.faulty ? health.problems : health.warnings)
        .push_back(fmt::format("plugin {}: {}", plugin.name, plugin.note));
  }
  const auto isolation = plugin.isolation();
  if (isolation && isolation->is_down) {
    health.problems.push_back(fmt::format("plugin {} has no process: {}", plugin.name, isolation->trouble));
  }
  for (const std::string& warning : plugin.isolation_warnings(isolation)) {
    health.warnings.push_back(fmt::format("plugin {}: {}", plugin.name, warning));
  }
  for (const Straggler& straggler : plugin.stragglers) {
    (straggler.in_use ? health.problems : health.warnings).push_back(straggler.text());
  }
  for (const TaskStatus& task : plugin.task_status()) {
    if (!task.problem.empty()) {
      health.problems.push_back(fmt::format("plugin {}: task \"{}\": {}", plugin.name, task.name, task.problem));
    }
  }
}

void add_set_aside(Store& store, Health& health) {
  health.parked = store.read(count_parked);
  if (health.parked > 0) {
    health.attention.push_back(fmt::format("the error store holds {}; see `sluice errors list`", health.parked));
  }
  for (const auto& [queue, count] : store.read(dead_letters)) {
    health.dead_letters += count;
    health.attention.push_back(fmt::format("{0} holds {1} dead letters; see `sluice queue browse {0}`", queue, count));
  }
}

void add_troubles_of_sources(const Engine& engine, const std::vector<SourceStatus>& sources, Health& health) {
  for (const SourceStatus& source : sources) {
    for (const std::string& fault : source.faults) {
      health.problems.push_back(fmt::format("{}: {}", source.name, fault));
    }
    // A source may have no more input for days. Its failures are over once an operator has dealt with all of them.
    if (!source.failing.empty() && (source.is_retrying || !health.attention.empty())) {
      health.problems.push_back(fmt::format("{}: {}", source.name, source.failing));
    }
  }
  const auto now = Clock::now();
  for (const Underway& work : engine.watches.underway()) {
    if (now >= work.deadline) {
      health.problems.push_back(engine.log.mask(fmt::format("{}: past its deadline: {}", work.source, work.text(now))));
    }
  }
}

}  // namespace

void Host::report(const Plan& plan, const Faults& config_faults) {
  Health now;
  const auto add = [&](const Fault& fault, bool problem, std::string_view consequence) {
    (problem ? now.problems : now.warnings).push_back(log_.mask(fault.text()) + std::string(consequence));
  };
  for (const Fault& fault : file_faults_) {
    add(fault, true, " (the last good configuration is in force)");
  }
  for (const Fault& fault : config_faults) {
    add(fault, !fault.wants_plugin() || fault.kind == Fault::Kind::missing_adapter, "");
  }
  for (const Fault& fault : folder_.faults()) {
    add(fault, true, "");
  }
  for (const FlowEntry& entry : plan.flows) {
    for (const Fault& fault : entry.faults) {
      add(fault, entry.outdated || !fault.wants_plugin(), entry.outdated ? " (the last good version is in force)" : "");
    }
  }
  const std::scoped_lock lock(health_mutex_);
  for (const auto& [lines, before] :
       {std::pair(&now.problems, &files_health_.problems), std::pair(&now.warnings, &files_health_.warnings)}) {
    for (const std::string& line : *lines) {
      if (std::ranges::count(*before, line) == 0) {
        log_.write(lines == &now.problems ? SLUICE_LOG_ERROR : SLUICE_LOG_WARNING, line);
      }
    }
  }
  files_health_ = std::move(now);
}

Health Host::health() {
  std::unique_lock lock(health_mutex_);
  Health health = files_health_;
  lock.unlock();
  if (health.problems.empty() && !configs_.file_holds(engine_.plan.config()->text)) {
    health.warnings.push_back(fmt::format("{} has changed; `sluice config apply` puts it in force", config_file));
  }
  if (in_maintenance()) {
    health.warnings.emplace_back("maintenance mode is on, so business flows wait; `sluice maintenance off` ends it");
  }
  for (const std::string& folder : store_.damaged()) {
    health.problems.push_back(
        fmt::format("a damaged store was set aside in {}; read report.txt there before you remove it", folder));
  }
  if (const auto damaged = store_.read(count_damaged); damaged > 0) {
    health.problems.push_back(
        fmt::format("{} stored inputs were damaged on the disk, and are set aside; see `sluice errors list`", damaged));
  }
  if (const std::size_t waiting = engine_.completer.revive(); waiting > 0) {
    health.problems.push_back(fmt::format("{} intents wait for a thread: the process may start no more", waiting));
  }
  if (!engine_.events.revive()) {
    health.problems.emplace_back("events wait for a thread: the process may start no more");
  }
  if (const std::unique_lock at_rest(admin_, std::try_to_lock); at_rest && behind_) {
    health.problems.emplace_back("the last change of the configuration, the flows or the plugins is not in force yet");
  }
  for (const PluginStatus& plugin : plugins_.list()) {
    add_troubles(plugin, health);
  }
  add_set_aside(store_, health);
  add_troubles_of_sources(engine_, sources_->status(), health);
  for (const auto& [adapter, deadline] : overdue_adapters(*this)) {
    health.problems.push_back(
        fmt::format("{}: input was due by {}, and none has come", adapter, format_time(deadline)));
  }
  for (const Stall& stall : engine_.completer.stalled(engine_.plan.config()->host.step_timeout)) {
    health.problems.push_back(
        fmt::format("hung: {}: it has made no progress since {}", stall.what, format_time(stall.since)));
  }
  std::size_t pending = 0;
  engine_.completer.each([&](const Completer::Pending& open) {
    if (open.failures > 0 && ++pending <= 10) {
      health.problems.push_back(fmt::format("pending: {}: {}", open.intent.summary, open.reason));
    }
  });
  for (const auto config = engine_.plan.config(); const auto& [name, level] : store_.read(queue_levels)) {
    if (const QueueConfig* queue = config->find_queue(name);
        !name.starts_with('$') && (queue == nullptr || queue->name != name)) {
      health.warnings.push_back(
          fmt::format("no queue has the name {} any more, and it still holds {}", name, level.depth));
    }
  }
  engine_.notices.add_to(health.warnings);
  if (const std::uint64_t dropped = engine_.dropped_events; dropped > 0) {
    health.warnings.push_back(
        fmt::format("{} events were dropped since the start, because too many waited to be forwarded", dropped));
  }
  return health;
}

}  // namespace sluice::core
