#pragma once

#include <sluice/extensions/callers.h>

#include "work/run.hpp"

namespace sluice::core {

extern const sluice_callers_api callers_api;

/// Undoes a run whose sender waits for the outcome, tells its adapter why, and stages its entry in the history.
void stage_refusal(Run& run, const Error& error);

}  // namespace sluice::core
