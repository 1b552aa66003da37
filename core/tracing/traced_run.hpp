// Runs one input through one flow, in a batch that is never committed. So it sees the home's real state, such as the
// keys that were seen and the next number of a sequence, and changes none of it.
#pragma once

#include "tracing/tracer.hpp"

namespace sluice::core {

struct TracedInput {
  std::string name;
  sluice_kind kind;
  Headers headers;
  Body body;
  const SourcePlan* source = nullptr;  ///< The adapter that it stands for, whose extra parameters it gets.
};

Trace trace_run(Engine& engine, const std::shared_ptr<const Flow>& traced, const TracedInput& input,
                const TraceRules& rules, const Lens& lens);

}  // namespace sluice::core
