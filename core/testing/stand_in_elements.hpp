// Reads <stand-in>, and the steps that it and <request> choose, from a flow test.
#pragma once

#include "flow/plan.hpp"
#include "testing/flow_test.hpp"
#include "testing/stand_in_script.hpp"

namespace sluice::core {

StepChoice steps_chosen_by(const Element& element);

/// Invalid unless some step of some flow is chosen. A slip would otherwise send a test's request to the real server.
void require_chosen_step(const StepChoice& choice, const Plan& plan);

/// `from` is relative to `folder`.
StandIn read_stand_in(const Element& element, const std::filesystem::path& folder);

}  // namespace sluice::core
