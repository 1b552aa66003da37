#include "work/statistics.hpp"

#include "work/timings.hpp"

namespace sluice::core {
namespace {

template <class Value>
Value& entry_called(Statistics::ByName<Value>& all, std::string_view name) {
  const auto found = all.find(name);
  return found != all.end() ? found->second : all[std::string(name)];
}

void add(Statistics::Tally& tally, const StepTiming& timing) {
  tally.runs += static_cast<std::uint64_t>(timing.runs);
  tally.failures += static_cast<std::uint64_t>(timing.failures);
  tally.microseconds += timing.microseconds;
}

std::size_t bucket_of(std::int64_t microseconds) {
  const auto& bounds = Statistics::bounds;
  return static_cast<std::size_t>(std::ranges::lower_bound(bounds, microseconds) - bounds.begin());
}

}  // namespace

void Statistics::count(std::string_view source, Outcome outcome, std::string_view timings) {
  const std::scoped_lock lock(mutex_);
  ++entry_called(entry_called(counts_.outcomes, source), name_of(outcome));
  FlowTally* flow = nullptr;
  std::int64_t took = 0;
  const auto end_flow = [&] {
    if (flow != nullptr) {
      ++flow->runs;
      flow->microseconds += took;
      ++flow->histogram.at(bucket_of(took));
    }
  };
  read_timings(
      timings,
      [&](std::string_view name) {
        end_flow();
        flow = &entry_called(counts_.flows, name);
        took = 0;
      },
      [&](const StepTiming& timing) {
        FlowTally& its_flow = timing.flow.empty() ? *flow : entry_called(counts_.flows, timing.flow);
        add(entry_called(its_flow.steps, timing.name), timing);
        if (!timing.calls.empty()) {
          FlowTally& called = entry_called(counts_.flows, timing.calls);
          add(called, timing);
          called.histogram.at(bucket_of(timing.microseconds / timing.runs)) += static_cast<std::uint64_t>(timing.runs);
        }
        took += timing.depth == 0 ? timing.microseconds : 0;
      });
  end_flow();
  // The flows of a run are undone together, and the last one is the cause.
  if (flow != nullptr && outcome != Outcome::done) {
    ++flow->failures;
  }
}

Statistics::Counts Statistics::counts() const {
  const std::scoped_lock lock(mutex_);
  return counts_;
}

}  // namespace sluice::core
