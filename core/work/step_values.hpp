// The values that a step has in one run: from headers, from the adapter and its mapping, and from its own {{...}}.
#pragma once

#include "work/run.hpp"

namespace sluice::core {

/// The values of an instance for this run alone, unless the step's own will do.
std::optional<Values> values_for(const Step& step, Run& run);

/// The text with each {{...}} replaced or, for a parameter that is an expression, its JSON.
std::string result_of(const Step& step, const ComputedValue& computed, Run& run);

}  // namespace sluice::core
