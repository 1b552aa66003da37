#include "registry/structure.hpp"

namespace sluice::core {
namespace {

Declaration element(const char* name, const char* summary, const char* details, std::vector<Parameter> params = {}) {
  Declaration declaration(name, summary, std::move(params));
  declaration.short_name = name;
  declaration.details = details;
  declaration.raw.takes = SLUICE_KIND_ANY;
  declaration.raw.holds = declaration.name == "Call" ? SLUICE_HOLDS_NOTHING : SLUICE_HOLDS_IN_PLACE;
  return declaration;
}

}  // namespace

std::vector<Declaration> structure_elements() {
  const Parameter flow{.name = "Flow",
                       .help = "The name of a flow that has no trigger.",
                       .flags = SLUICE_PARAM_REQUIRED | SLUICE_PARAM_LOCKED};
  const Parameter test{.name = "Test",
                       .help = "The condition, such as body.total > 1000.",
                       .flags = SLUICE_PARAM_REQUIRED | SLUICE_PARAM_EXPRESSION};
  const Parameter give_up_after{
      .name = "GiveUpAfter",
      .help = "How long an outage is waited out, across restarts, before the Catch runs. Without it, for ever.",
      .type = SLUICE_PARAM_MILLISECONDS,
      .flags = SLUICE_PARAM_LOCKED};
  return {
      element("Call", "Runs another flow as part of this run.",
              "That flow works on this one's headers and body. `sluice check` follows it, and refuses a cycle.",
              {flow}),
      element("Case", "One branch of a Choice.", "Its steps run if it is the first whose Test holds.", {test}),
      element("Catch", "The last element of a Try: the steps that run after a failure.",
              "It begins with the headers and the body that the Try began with, and with the headers ErrorReason, "
              "ErrorStep and ErrorKind."),
      element("Choice", "Runs the steps of the first Case that holds.",
              "If none holds, it runs those of its Otherwise. If it has none, the input is invalid."),
      element("Otherwise", "The last branch of a Choice.", "Its steps run if no Case holds."),
      element("Try", "Runs its steps and, if one fails, undoes them and runs its Catch.",
              "Inside a ForEach, this is how a bad record is set aside.", {give_up_after}),
  };
}

}  // namespace sluice::core
