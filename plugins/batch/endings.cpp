// Stop and Fail.
#include <sluice/steps.hpp>

#include "components.hpp"

namespace batch {
namespace {

struct Stop {
  sluice::LateText reason;

  static void describe(sluice::Spec<Stop>& spec) {
    spec.name("SLUICE_STOP").short_name("Stop").summary("Ends the flow, or the item of a ForEach, as done.");
    spec.details("What earlier steps have staged takes effect. A file is confirmed as the flow would have done it.");
    spec.param("Reason", &Stop::reason).help("A few words for the history.");
  }

  void run(sluice::Run& run) const {
    const std::string text = text_of(reason, run);
    run.trace(text.empty() ? "stopped" : "stopped: " + text);
    sluice::end_early(run);
  }
};

struct Fail {
  sluice::LateText reason;

  static void describe(sluice::Spec<Fail>& spec) {
    spec.name("SLUICE_FAIL").short_name("Fail").summary("Declares the input invalid.");
    spec.details("Unless a Try catches that, the run is undone and the input is parked.");
    spec.reads("ErrorReason");
    spec.param("Reason", &Fail::reason).help("What the operator is told. In a Catch, the default is what was caught.");
  }

  void run(sluice::Run& run) const {
    std::string text = text_of(reason, run);
    if (text.empty()) {
      text = run.header("ErrorReason");
    }
    throw sluice::invalid(text.empty() ? "the flow has refused it" : text);
  }
};

}  // namespace

void add_endings(sluice::Plugin& plugin) {
  plugin.add<Stop>();
  plugin.add<Fail>();
}

}  // namespace batch
