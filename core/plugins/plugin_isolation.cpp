// Moving plugins into processes of their own and back, at an operator's word or because they have harmed the host.
#include <fmt/format.h>

#include "isolation/isolated_plugin.hpp"
#include "plugins/plugin_admin.hpp"
#include "plugins/trial.hpp"

namespace sluice::core {

std::optional<IsolationStatus> PluginStatus::isolation() const {
  return isolated ? std::optional(isolated->status()) : std::nullopt;
}

std::vector<std::string> PluginStatus::isolation_warnings(const std::optional<IsolationStatus>& now) const {
  std::vector<std::string> warnings;
  if (!why_isolated.empty()) {
    warnings.push_back(fmt::format("it is isolated{}, because {}; `sluice plugin unisolate {}` ends that",
                                   now ? "" : " from its next start", why_isolated, name));
  }
  if (!now) {
    return warnings;
  }
  if (now->is_trouble_recent && !now->is_down) {
    warnings.push_back("it was started again: " + now->trouble);
  }
  warnings.insert(warnings.end(), now->withheld.begin(), now->withheld.end());
  for (const std::string& gap : now->gaps) {
    warnings.push_back("it is not fully confined: " + gap);
  }
  return warnings;
}

std::unique_ptr<LoadedPlugin> PluginAdmin::load(PluginRecord& record) const {
  const auto library = library_of(engine_.store, record.name, record.file);
  if (is_python_plugin(library)) {
    record.isolated_by = IsolatedBy::an_operator;
    record.why_isolated.clear();
  }
  try {
    return std::make_unique<LoadedPlugin>(engine_, library, Placement{record.isolated_by, record.name});
  } catch (const Error& error) {
    // No operator has asked for it, so a plugin that cannot be isolated works as it did before.
    if (record.isolated_by != IsolatedBy::the_host) {
      throw;
    }
    engine_.log.warn(fmt::format("plugin {} stays in the host's process: {}", record.name, error.what()));
  }
  record.isolated_by = IsolatedBy::nobody;
  record.why_isolated.clear();
  return std::make_unique<LoadedPlugin>(engine_, library);
}

void PluginAdmin::set_isolated(const std::string& name, bool is_isolated, bool flowing) {
  Slot& found = slot(name);
  PluginRecord record = found.record;
  record.isolated_by = is_isolated ? IsolatedBy::an_operator : IsolatedBy::nobody;
  record.why_isolated.clear();
  const auto library = library_of(engine_.store, name, record.file);
  if (!is_isolated && is_python_plugin(library)) {
    throw invalid("a plugin in Python always runs isolated");
  }
  const bool is_so_now = found.active && found.active->offer().is_isolated == is_isolated &&
                         (!is_isolated || found.record.isolated_by == IsolatedBy::an_operator);
  if (!is_so_now && (is_isolated || found.active)) {
    try_in_child({library, is_isolated}, engine_.plan.config()->home, active_libraries({name}));
  }
  if (found.active && !is_so_now) {
    return replace({{{name, record.file, record.version, record.isolated_by}}, flowing});
  }
  found.has_hung = false;
  save(found, std::move(record));
  refresh_status();
}

void PluginAdmin::note_hangs(const std::map<std::string, std::string>& hangs) {
  for (Slot* slot : active_slots()) {
    PluginRecord record = slot->record;
    const auto hang = hangs.find(record.name);
    if (hang != hangs.end() && record.isolated_by == IsolatedBy::nobody &&
        obstacle_to_isolation(slot->active->offer(), IsolatedBy::the_host, engine_.plan.get()->catalog).empty()) {
      record.isolated_by = IsolatedBy::the_host;
      record.why_isolated = "it hung the host: " + engine_.log.mask(hang->second);
    } else if (hang == hangs.end() && slot->has_hung) {
      // It was only slow. In a process of its own it would be ended for that.
      record.isolated_by = IsolatedBy::nobody;
      record.why_isolated.clear();
    } else {
      continue;
    }
    save(*slot, std::move(record));
    slot->has_hung = hang != hangs.end();
    refresh_status();
  }
}

void PluginAdmin::review_rights(const Plan& plan) {
  for (const auto& [name, slot] : slots_) {
    if (slot.active && slot.active->isolated()) {
      slot.active->isolated()->review(plan);
    }
  }
}

/// A new version of an isolated plugin must not run unconfined even in its trial. Only the library can tell whose
/// version it is, so it is asked that in a process without rights.
bool PluginAdmin::belongs_to_isolated(const std::filesystem::path& library, const Arrival& arrival) const {
  const auto is_isolated = [](const auto& entry) { return entry.second.record.isolated_by == IsolatedBy::an_operator; };
  if (std::ranges::none_of(slots_, is_isolated)) {
    return false;
  }
  try {
    const auto found = slots_.find(arrival.name.empty() ? name_in_isolation(engine_, library) : arrival.name);
    return found != slots_.end() && is_isolated(*found);
  } catch (const Error& error) {
    if (arrival.may_replace) {
      throw invalid(error.what());
    }
    return false;
  }
}

}  // namespace sluice::core
