#include "flow/address.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sluice/record.hpp>

#include "store/checksum.hpp"

namespace sluice::core {
namespace {

using Steps = std::vector<const Step*>;

/// Names and lines are left out, and so is what comes from outside the file.
void add_text(const StepText& text, Checksum& sum) {
  sum.add(text.activity);
  sum.add(text.content.value);
  sum.add(text.when ? std::string(text.when->text()) : std::string());
  for (const Setting& param : text.params) {
    sum.add(param.name);
    sum.add(param.secret || param.has_reference ? std::string_view() : std::string_view(param.value));
  }
  sum.add(text.steps.size());
  for (const StepText& held : text.steps) {
    add_text(held, sum);
  }
}

std::int64_t fingerprint_of(const Step& step) {
  Checksum sum;
  add_text(*step.text, sum);
  return sum.value();
}

Steps peers_in(const Flow& flow, const Address& address) {
  Steps peers;
  each_step(flow.steps, [&](const Step& step) {
    if (step.holds() == SLUICE_HOLDS_LATER && step.activity.pin->plugin == address.plugin &&
        step.activity->declaration.name == address.activity) {
      peers.push_back(&step);
    }
  });
  return peers;
}

Steps with_same_text(Steps steps, const Address& address) {
  std::erase_if(steps, [&](const Step* step) { return fingerprint_of(*step) != address.fingerprint; });
  return steps;
}

/// It finds none rather than guess, since the wrong steps would deliver the input to the wrong place.
const Step* find_holder(const Flow& flow, const Address& address) {
  const Steps peers = peers_in(flow, address);
  const auto found = std::ranges::find_if(peers, [&](auto* one) { return same_name(one->text->name, address.step); });
  const Step* namesake = found != peers.end() ? *found : nullptr;
  if (namesake != nullptr && (namesake->text->has_own_name || fingerprint_of(*namesake) == address.fingerprint)) {
    return namesake;
  }
  if (const Steps unchanged = with_same_text(peers, address); unchanged.size() == 1) {
    return unchanged.front();
  }
  // It was edited. If none like it has come or gone, it still has its name.
  return peers.size() == address.peers ? namesake : nullptr;
}

/// A flow that was renamed is known by the step, if that is unchanged and no other flow has the same.
Destination find_renamed(const Plan& plan, const Address& address) {
  std::vector<Destination> found;
  for (const FlowEntry& entry : plan.flows) {
    if (entry.shadowed) {
      continue;
    }
    for (const Step* step : with_same_text(peers_in(*entry.flow, address), address)) {
      found.push_back({&entry, step});
    }
  }
  return found.size() == 1 ? found.front() : Destination{};
}

}  // namespace

Address address_of_steps(const Flow& flow, const Step& holder, std::string topic) {
  Address address{.topic = std::move(topic),
                  .flow = flow.file->name,
                  .step = holder.text->name,
                  .plugin = holder.activity.pin->plugin,
                  .activity = holder.activity->declaration.name,
                  .fingerprint = fingerprint_of(holder)};
  address.peers = peers_in(flow, address).size();
  return address;
}

Destination find_destination(const Plan& plan, const Address& address) {
  const auto entry = std::ranges::find_if(
      plan.flows, [&](const FlowEntry& one) { return !one.shadowed && same_name(one.flow->file->name, address.flow); });
  if (entry == plan.flows.end()) {
    return address.step.empty() ? Destination{} : find_renamed(plan, address);
  }
  const bool can_look = !address.step.empty() && entry->flow->faults.empty();
  return {&*entry, can_look ? find_holder(*entry->flow, address) : nullptr};
}

Route route_to(const Plan& plan, const Address& address) {
  const Destination destination = find_destination(plan, address);
  Route route;
  if (destination.entry == nullptr) {
    route.obstacle = fmt::format(
        "input waits for the flow \"{}\", which is gone; restore that, or take the input with `sluice queue get`",
        address.flow);
    return route;
  }
  plan.extend(route, *destination.entry);
  route.holder = destination.holder;
  if (!address.step.empty() && destination.holder == nullptr) {
    route.refusal = fmt::format(
        "flow \"{0}\" has been edited, and no longer has the step \"{1}\" for which this was kept; give the right "
        "step Name=\"{1}\", and retry",
        address.flow, address.step);
  }
  return route;
}

}  // namespace sluice::core
