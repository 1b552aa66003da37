#pragma once

#include <span>

#include "testing/flow_test.hpp"
#include "testing/stand_in_script.hpp"

namespace sluice::core {

/// Checks the <request> and <no-request> of an <expect> against what steps were given in its round.
void check_requests(const Element& expect, std::span<const StepRequest> requests, const std::filesystem::path& folder,
                    FaultList& faults);

}  // namespace sluice::core
