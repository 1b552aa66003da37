#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "control/command.hpp"
#include "host/host.hpp"

namespace sluice::core {
namespace {

void list(Call& call) {
  Engine& engine = call.host->engine();
  Json flows = Json::array();
  for (const auto plan = engine.plan.get(); const FlowEntry& entry : plan->flows) {
    const Flow& flow = *entry.flow;
    Json faults = Json::array();
    for (const Fault& fault : entry.faults) {
      faults.push_back(engine.log.mask(fault.text()));
    }
    const auto guarantee = guarantee_name(flow.repeats.empty() ? SLUICE_EXACTLY_ONCE : SLUICE_AT_LEAST_ONCE);
    flows.push_back({{"name", flow.file->name},
                     {"state", entry.state()},
                     {"guarantee", flow.faults.empty() ? Json(guarantee) : Json()},
                     {"file", flow.file->path},
                     {"triggers", flow.file->triggers},
                     {"last_good", entry.outdated},
                     {"faults", faults}});
  }
  call.report(flows, {"name", "state", "guarantee", "triggers", "faults"});
}

void set_paused(Call& call, bool paused) {
  call.host->set_paused(call.text("flow"), paused);
  call.conclude({{"name", call.text("flow")}, {"paused", paused}},
                fmt::format("{} {}", paused ? "paused" : "resumed", call.text("flow")));
}

}  // namespace

void add_flow_commands(Commands& commands) {
  using Needs = Command::Needs;
  const Parameter flow = argument("flow", "The Name of its Process.");
  commands.push_back({"flow list", "List the flows, with their states and guarantees.", Needs::plugins, {}, list});
  commands.push_back({"flow pause",
                      "Have the input of a flow wait, also across restarts.",
                      Needs::home,
                      {flow},
                      [](Call& call) { set_paused(call, true); },
                      "Runs that are under way finish. Other flows on the same topic wait too."});
  commands.push_back(
      {"flow resume", "Let a paused flow go on.", Needs::home, {flow}, [](Call& call) { set_paused(call, false); }});
}

}  // namespace sluice::core
