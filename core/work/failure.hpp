#pragma once

#include "work/run.hpp"

namespace sluice::core {

/// Turns a run whose input was invalid, failed or crashed the host into one that stages what becomes of that input:
/// another attempt, a halt, a dead letter or the error store. `settle` has the adapter let go of the input.
/// Returns the input's record if it stays at its source. Unavailable if that cannot be decided now.
std::optional<Attempt> stage_failure(Run& run, const Error& error, const std::function<void()>& settle);

}  // namespace sluice::core
