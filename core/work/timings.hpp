// The flows and steps that a run went through, and how long each step took. This is part of the store's format.
//
// It is a record of pairs. A flow is its name and an empty field. A step is its name and a number: twice its
// microseconds, plus 1 if it failed. A step that stands inside another, or calls a flow, has a record of its own in
// place of the number. Such a step may run a million times in one run, so it has one entry for all of them.
#pragma once

#include <sluice/record.hpp>

#include "base/clock.hpp"

namespace sluice::core {

struct StepTiming {
  std::string_view name;
  std::int64_t microseconds = 0;  ///< With those of the steps that it holds.
  std::int64_t failures = 0;
  std::int64_t runs = 1;
  std::int64_t depth = 0;    ///< How many steps it stands inside. It follows the one that holds it.
  std::string_view flow{};   ///< The flow in which it is written, if that was called.
  std::string_view calls{};  ///< The flow that it calls.
};

/// Gathers them during a run. The names must outlive it.
class Timings {
 public:
  void begin_flow(std::string_view name);
  /// The steps that are entered before `leave` count as held by this one. Only `name`, `flow` and `calls` are read.
  void enter(const StepTiming& step);
  void leave(Clock::duration took, bool failed) noexcept;

  /// A record of the names of the step that runs, of those around it, and of the flow that was triggered.
  std::string path() const;
  std::string encode() const;

 private:
  static constexpr std::size_t none = SIZE_MAX;

  struct Entry {
    StepTiming timing;
    std::size_t parent = none;  // Only a flow has none.
    Clock::duration took{};
  };

  void encode_held(std::size_t parent, std::string& record) const;

  std::vector<Entry> entries_;
  std::size_t current_ = none;
};

/// Calls `on_flow(name)` as each flow begins, and `on_step(StepTiming)` for each of its steps that ran.
template <class OnFlow, class OnStep>
void read_timings(std::string_view timings, OnFlow on_flow, OnStep on_step) {
  for (RecordReader fields(timings); !fields.done();) {
    const std::string_view name = fields.text();
    const std::string_view facts = fields.text();
    if (facts.empty()) {
      on_flow(name);
    } else if (const auto number = to_number(facts)) {
      on_step(StepTiming{name, *number / 2, *number % 2});
    } else {
      RecordReader inner(facts);
      on_step(
          StepTiming{name, inner.number(), inner.number(), inner.number(), inner.number(), inner.text(), inner.text()});
    }
  }
}

}  // namespace sluice::core
