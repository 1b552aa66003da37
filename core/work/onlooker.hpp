// Lets a tool follow the steps of a run, and take the place of an activity. A flow test has one for its stand-ins, and
// `sluice trace` has one. The runs of an ordinary host have none.
#pragma once

#include <functional>

#include "work/run.hpp"

namespace sluice::core {

/// An activity that is about to be called.
struct ActivityCall {
  const Step& step;
  const Values& values;  ///< Those of this run.
  bool acts_outside;     ///< With these values it is not exactly once.
  std::function<void()> carry_out;
};

/// Each call comes on the thread of its run.
class Onlooker {
 public:
  virtual ~Onlooker() = default;

  /// Carries the call out, or does something else in its place. What this throws is the step's failure.
  virtual void call(const ActivityCall& call, Run& run) = 0;

  // These are told of every element, also of a Choice or a Catch.

  virtual void enter(const Step& /*step*/, Run& /*run*/) {}
  /// `failure` is null if it has ended well.
  virtual void leave(const Step& /*step*/, Run& /*run*/, const Error* /*failure*/) {}
  /// Its When does not hold.
  virtual void pass_over(const Step& /*step*/, Run& /*run*/) {}
};

/// The parameters of a call by name, with each {{...}} and each expression computed, and a mask for each secret.
///
/// An expression that fails is left out, since the activity may mean to apply it to something else, such as a reply.
/// A {{...}} that fails is left out too if the activity `will_run`, which then meets the fault itself.
Headers parameters_of(const ActivityCall& call, Run& run, bool will_run);

/// Does to the frame what a step does that gets this reply. Without a body, the frame keeps its own.
void take_reply(const Step& step, const Body* body, const Headers& headers, Frame& frame);

}  // namespace sluice::core
