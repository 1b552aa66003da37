// Input that a plugin has handed over for a later run. See sluice/extensions/later.h.
//
// It waits among the stored triggers, in a queue called "$trigger/TOPIC:FLOW/STEP" or "$trigger/TOPIC:FLOW@ADAPTER".
// That name gives each destination a worker of its own. What decides the route is the address, in a header.
#pragma once

#include <sluice/extensions/later.h>

#include "work/run.hpp"

namespace sluice::core {

extern const sluice_later_api later_api;

/// True for the name of such a queue.
bool holds_addressed_input(std::string_view queue);

/// For the adapter of stored triggers, once it has taken a message from such a queue.
void accept_addressed_input(Run& run);

/// The flows for the run's input: those at its address if it has one, and else those of its topic.
Route route_of(const Plan& plan, const Run& run);

}  // namespace sluice::core
