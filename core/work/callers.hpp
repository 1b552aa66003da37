#pragma once

#include <sluice/extensions/callers.h>

#include "work/run.hpp"

namespace sluice::core {

extern const sluice_callers_api callers_api;

/// A Catch may fail the run with the `reason` that it was given, which the sender must not see whole. Call this while
/// the run is still at the step that has failed.
void note_caught(Run& run, const Error& error, const std::string& reason);

/// Undoes a run whose sender waits for the outcome, tells its adapter why, and stages its entry in the history.
void stage_refusal(Run& run, const Error& error);

}  // namespace sluice::core
