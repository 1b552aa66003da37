// Where stored input enters a flow: at its start, or at the steps that one of its steps holds for a later run.
// The flow may have been edited by the time that the input is run.
#pragma once

#include "flow/plan.hpp"

namespace sluice::core {

/// The order of `fields` is part of the store's format.
struct Address {
  std::string topic{};  ///< That of the later run.
  std::string flow{};

  // For held steps. A step without a Name is renamed when another is added before it, so its name alone will not do.
  std::string step{};
  std::string plugin{};
  std::string activity{};
  std::int64_t fingerprint = 0;  ///< Of the step's text, with that of the steps that it holds.
  std::size_t peers = 0;         ///< How many steps of the flow had that activity.

  // For an input that is to be run again.
  std::string keeper{};   ///< The plugin that has kept it.
  std::string adapter{};  ///< That of the first run, whose extra parameters count again.
  std::int64_t turn = 0;  ///< That of the first run.

  bool is_of_input() const { return !keeper.empty(); }
  void fields(auto& each) { each(topic, flow, step, plugin, activity, fingerprint, peers, keeper, adapter, turn); }
};

Address address_of_steps(const Flow& flow, const Step& holder, std::string topic);

struct Destination {
  const FlowEntry* entry = nullptr;  ///< Null if the flow is gone.
  const Step* holder = nullptr;      ///< Null for the start, and if the flow has faults or has lost the step.
};

Destination find_destination(const Plan& plan, const Address& address);

Route route_to(const Plan& plan, const Address& address);

}  // namespace sluice::core
