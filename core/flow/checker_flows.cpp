// Checks whole flows: their calls, their kinds and their guarantee.
#include <fmt/format.h>

#include "events/topic.hpp"
#include "flow/kinds.hpp"
#include "flow/step_checker.hpp"

namespace sluice::core {
namespace {

/// Each call takes room on the worker's stack.
constexpr int deepest_call = 16;

bool can_repeat(const Step& step) {
  if (!step.activity) {
    return false;
  }
  const Declaration& declaration = step.activity->declaration;
  // The guarantee depends on the values, and a run may compute one that chooses a mode: nobody knows it beforehand.
  const auto is_mode = [&](const ComputedValue& one) {
    const sluice_param_type type = declaration.params[one.value.param].type;
    return type == SLUICE_PARAM_CHOICE || type == SLUICE_PARAM_BOOLEAN;
  };
  if (declaration.raw.guarantee_of != nullptr && !step.computed.empty() &&
      (!step.instance || std::ranges::any_of(step.computed, is_mode))) {
    return true;
  }
  return (step.instance ? step.instance->guarantee() : declaration.raw.guarantee) != SLUICE_EXACTLY_ONCE;
}

void take_in(Flow& flow, const Flow& called) {
  std::vector<const Flow*> reached = called.calls;
  reached.push_back(&called);
  std::ranges::copy_if(reached, std::back_inserter(flow.calls),
                       [&](const Flow* one) { return std::ranges::count(flow.calls, one) == 0; });
  flow.catches = flow.catches || called.catches;
  flow.call_depth = std::max(flow.call_depth, called.call_depth + 1);
  if (flow.obstacle.empty()) {
    flow.obstacle = called.faults.empty() ? called.obstacle : called.faults.front().text();
  }
}

}  // namespace

/// Checks each file once, and a flow that is called before its caller.
class Checker::Linker {
 public:
  Linker(const Checker& checker, const std::vector<std::shared_ptr<const FlowFile>>& files)
      : checker_(checker), files_(files), flows_(files.size()) {
    for (std::size_t place = 0; place < files.size(); ++place) {
      places_.emplace(lower(files[place]->name), place);
    }
  }

  std::shared_ptr<const Flow> flow_at(std::size_t place) {
    if (flows_[place]) {
      return flows_[place];
    }
    Flow flow{files_[place]};
    flow.faults = flow.file->faults;
    FaultList faults(flow.file->path, flow.faults);
    flow.steps = StepChecker(checker_, flow).check(flow.file->steps);
    each_step(flow.steps, [&](Step& step) {
      if (step.text->form == StepForm::call) {
        link(step, flow, faults);
      }
    });
    check_kinds(flow, checker_.config_, checker_.catalog_, faults);
    std::ranges::stable_sort(flow.faults, {}, &Fault::line);
    flow.repeats = checker_.what_repeats(flow);
    flows_[place] = std::make_shared<const Flow>(std::move(flow));
    return flows_[place];
  }

 private:
  static std::string name_called_by(const StepText& step) {
    const Setting* name = step.form == StepForm::call ? find_setting(step.params, "Flow") : nullptr;
    return name != nullptr ? std::string(trim(name->value)) : "";
  }

  void link(Step& call, Flow& flow, FaultList& faults) {
    const std::string name = name_called_by(*call.text);
    if (name.empty()) {
      return;
    }
    if (const std::string fault = why_not(*flow.file, name); !fault.empty()) {
      return faults.add(call.text->line, fmt::format("step \"{}\": {}", call.text->name, fault));
    }
    call.called = flow_at(places_.at(lower(name)));
    take_in(flow, *call.called);
    if (call.called->call_depth == deepest_call) {
      faults.add(call.text->line,
                 fmt::format("step \"{}\": calls go more than {} deep from here", call.text->name, deepest_call));
    }
  }

  std::string why_not(const FlowFile& caller, const std::string& name) const {
    const auto place = places_.find(lower(name));
    if (place == places_.end()) {
      std::vector<std::string> known;
      std::ranges::transform(files_, std::back_inserter(known), [](const auto& file) { return file->name; });
      return fmt::format("there is no flow \"{}\"{}", name, suggestion(name, known));
    }
    const FlowFile& called = *files_[place->second];
    std::vector<std::string> way{caller.name};
    if (std::unordered_set<const FlowFile*> seen; leads_back(called, caller, way, seen)) {
      return fmt::format("the calls go round in a cycle: {}", fmt::join(way, " > "));
    }
    if (called.has_trigger) {
      return fmt::format("flow \"{}\" has a Trigger, and only a flow without one can be called", called.name);
    }
    return {};
  }

  /// If calls lead from one flow to the other, their names are added to `way`.
  bool leads_back(const FlowFile& from, const FlowFile& to, std::vector<std::string>& way,
                  std::unordered_set<const FlowFile*>& seen) const {
    way.push_back(from.name);
    bool found = &from == &to;
    if (!found && seen.insert(&from).second) {
      each_step(from.steps, [&](const StepText& step) {
        const std::string name = found ? "" : name_called_by(step);
        if (const auto next = places_.find(lower(name)); !name.empty() && next != places_.end()) {
          found = leads_back(*files_[next->second], to, way, seen);
        }
      });
    }
    if (!found) {
      way.pop_back();
    }
    return found;
  }

  const Checker& checker_;
  const std::vector<std::shared_ptr<const FlowFile>>& files_;
  std::vector<std::shared_ptr<const Flow>> flows_;
  std::unordered_map<std::string, std::size_t> places_;  // By name, in lower case.
};

std::vector<std::shared_ptr<const Flow>> Checker::check(
    const std::vector<std::shared_ptr<const FlowFile>>& files) const {
  Linker linker(*this, files);
  std::vector<std::shared_ptr<const Flow>> flows;
  flows.reserve(files.size());
  for (std::size_t place = 0; place < files.size(); ++place) {
    flows.push_back(linker.flow_at(place));
  }
  return flows;
}

std::string Checker::what_repeats(const Flow& flow) const {
  std::string cause;
  each_step(flow.steps, [&](const Step& step) {
    if (cause.empty() && can_repeat(step)) {
      cause = fmt::format("step \"{}\"", step.text->name);
    } else if (cause.empty() && step.called && !step.called->repeats.empty()) {
      cause = fmt::format("{} in flow \"{}\"", step.called->repeats, step.called->file->name);
    }
  });
  for (const SourcePlan& source : sources_) {
    const auto triggers = [&](const std::string& trigger) { return subscribes(trigger, source.config.topic); };
    if (cause.empty() && source.guarantee != SLUICE_EXACTLY_ONCE && !source.config.topic.empty() &&
        std::ranges::any_of(flow.file->triggers, triggers)) {
      cause = fmt::format("adapter \"{}\"", source.config.name);
    }
  }
  return cause;
}

}  // namespace sluice::core
