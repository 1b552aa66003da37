#pragma once

#include "work/run.hpp"

namespace sluice::core {

/// Runs each flow of the route whose condition holds, step by step. After a failure, `run` says where it was.
void interpret(const Route& route, Run& run);

}  // namespace sluice::core
