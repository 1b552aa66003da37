#include "flow/plan.hpp"

#include <fmt/format.h>

#include "events/topic.hpp"

namespace sluice::core {
namespace {

std::vector<FlowEntry> by_name(std::vector<FlowEntry> entries) {
  std::ranges::stable_sort(entries, {}, [](const FlowEntry& entry) { return lower(entry.flow->file->name); });
  return entries;
}

}  // namespace

std::string_view FlowEntry::state() const {
  if (shadowed || !std::ranges::all_of(flow->faults, &Fault::wants_plugin)) {
    return "broken";
  }
  if (paused) {
    return "paused";
  }
  return flow->faults.empty() && flow->obstacle.empty() ? "active" : "waiting";
}

Plan::Plan(std::shared_ptr<const Config> site, Catalog provided, std::vector<FlowEntry> entries)
    : config(std::move(site)), catalog(std::move(provided)), flows(by_name(std::move(entries))) {
  for (std::size_t place = 0; place < flows.size(); ++place) {
    if (flows[place].shadowed) {
      continue;
    }
    if (flows[place].paused) {
      paused_.push_back(flows[place].flow.get());
    }
    for (const std::string& trigger : flows[place].flow->file->triggers) {
      if (trigger.ends_with('*')) {
        wildcards_.emplace_back(trigger, place);
      } else {
        exact_[trigger].push_back(place);
      }
    }
  }
}

const Flow* Plan::paused_among(const std::vector<const Flow*>& some) const {
  const auto found = std::ranges::find_first_of(some, paused_);
  return found != some.end() ? *found : nullptr;
}

void Plan::extend(Route& route, const FlowEntry& entry) const {
  route.flows.push_back(entry.flow);
  if (const Flow* paused = entry.paused ? entry.flow.get() : paused_among(entry.flow->calls)) {
    route.obstacle = fmt::format("flow \"{}\" is paused", paused->file->name);
    route.paused = true;
  } else if (!entry.flow->faults.empty() && !route.paused) {
    route.obstacle = entry.flow->faults.front().text();
  } else if (!entry.flow->obstacle.empty() && !route.paused) {
    route.obstacle = entry.flow->obstacle;
  }
}

Route Plan::route(const std::string& topic) const {
  const auto found = exact_.find(topic);
  std::vector<std::size_t> places = found != exact_.end() ? found->second : std::vector<std::size_t>{};
  for (const auto& [subscription, place] : wildcards_) {
    if (subscribes(subscription, topic)) {
      places.push_back(place);
    }
  }
  std::ranges::sort(places);
  places.erase(std::unique(places.begin(), places.end()), places.end());

  // The flows of a trigger run together or not at all, because its source is settled once.
  Route route;
  for (const std::size_t place : places) {
    extend(route, flows[place]);
  }
  if (places.empty()) {
    route.obstacle = fmt::format("no flow subscribes to {}", topic);
  }
  return route;
}

}  // namespace sluice::core
