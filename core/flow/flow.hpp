// Flows and adapters that have been checked against the plugins and the configuration, and can run.
#pragma once

#include "base/clock.hpp"
#include "flow/expression.hpp"
#include "flow/flow_file.hpp"
#include "registry/values.hpp"

namespace sluice::core {

struct Flow;

/// A value of a step that each run computes.
struct ComputedValue {
  Value value;        ///< As it is written.
  Template pieces{};  ///< A parameter that is an expression as a whole has just that.
};

/// One element of a flow. Choice, Case, Otherwise, Try, Catch and Call have no activity.
struct Step {
  const StepText* text = nullptr;
  Pinned<Activity> activity{};
  Values values{};  ///< What its instances are made from. That leaves out those that a run must compute first.
  std::vector<bool> given{};  ///< For each parameter: the step's own attribute gives it.
  /// None if a required value comes only from a mapping or an adapter. If a value must be computed first, this was made
  /// with a stand-in, and serves only the checker.
  std::optional<Instance> instance{};
  std::optional<Milliseconds> timeout{};  ///< Without one, it may go on for as long as it makes progress.
  std::vector<ComputedValue> computed{};
  std::vector<Step> steps{};

  std::optional<CompiledExpression> test{};     ///< Of a Case.
  std::optional<Milliseconds> give_up_after{};  ///< Of a Try.
  std::shared_ptr<const Flow> called{};         ///< Of a Call. Null if that has a fault.

  bool is_short() const { return text->form == StepForm::short_step; }
  sluice_holding holds() const { return activity ? activity->declaration.raw.holds : SLUICE_HOLDS_NOTHING; }
  /// True if its own value for this parameter outranks all that a run brings.
  bool insists_on(std::size_t param) const {
    return given[param] && (is_short() || activity->declaration.params[param].locked());
  }
};

/// Pins the plugins of its steps.
struct Flow {
  std::shared_ptr<const FlowFile> file;
  std::vector<Step> steps{};
  Faults faults{};        ///< It runs only if there are none.
  std::string repeats{};  ///< What can make its effects repeat after a crash; empty for exactly once.
  /// A fault in the settings of a plugin that it uses, or in a flow that it calls. Its input waits until that is
  /// mended.
  std::string obstacle{};
  std::vector<const Flow*> calls{};  ///< Each flow that it calls, also through others, once.
  bool catches = false;              ///< It has a Try, or a flow that it calls has.
  int call_depth = 0;                ///< The length of its longest chain of calls.

  /// Calls `visit` for each of its steps at any depth, and then for those of the flows that it calls.
  template <class Visit>
  void each_step_in_reach(const Visit& visit) const {
    each_step(steps, visit);
    for (const Flow* other : calls) {
      each_step(other->steps, visit);
    }
  }
};

/// A configured adapter.
struct SourcePlan {
  AdapterConfig config;
  Pinned<Adapter> adapter;
  Values values{};
  Settings extras{};     ///< Parameters that are not the adapter's own, and so fill in headers.
  std::string queues{};  ///< The modes of the queues that it names. If one changes, the adapter must start afresh.
  sluice_guarantee guarantee = SLUICE_EXACTLY_ONCE;
};

}  // namespace sluice::core
