#pragma once

#include <span>

#include "testing/flow_test.hpp"
#include "testing/stand_in_script.hpp"

namespace sluice::core {

/// True for <request>, <no-request> and <result>.
bool is_about_a_step(const Element& expectation);

/// Checks those of an <expect> against what steps were given, and passed on, in its round.
void check_requests(const Element& expect, std::span<const StepRequest> requests, const std::filesystem::path& folder,
                    FaultList& faults);

}  // namespace sluice::core
