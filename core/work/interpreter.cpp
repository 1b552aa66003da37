#include "work/interpreter.hpp"

#include <fmt/format.h>

#include <bit>

#include "base/crash_point.hpp"
#include "work/timings.hpp"

namespace sluice::core {
namespace {

/// What `find` gives for the parameter's name or one of its aliases.
template <class Find>
auto find_for(const Parameter& param, Find find) {
  auto found = find(param.name);
  for (auto alias = param.aliases.begin(); found == nullptr && alias != param.aliases.end(); ++alias) {
    found = find(*alias);
  }
  return found != nullptr && !is_blank(param, found->value) ? found : nullptr;
}

/// The value that this run brings for a parameter, if that outranks the step's own.
std::optional<Value> value_from_run(const Step& step, std::size_t place, const Run& run) {
  const Parameter& param = step.activity->declaration.params[place];
  if (param.repeats() || (param.locked() && step.given[place])) {
    return std::nullopt;
  }
  const Header* header =
      param.locked() ? nullptr : find_for(param, [&](const auto& name) { return run.headers.find(name); });
  const Setting* setting = find_for(param, [&](const auto& name) { return run.site_setting(name); });
  // A setting that is no secret became a header at the trigger, and a step may have removed that on purpose.
  if (header == nullptr && (setting == nullptr || !(param.locked() || setting->secret))) {
    return std::nullopt;
  }
  Value value{place, "", header != nullptr ? header->value : setting->value};
  if (header != nullptr) {
    const Setting* own = find_for(param, [&](const auto& name) { return find_setting(step.text->params, name); });
    value.from_header =
        (setting == nullptr || setting->value != value.text) && (own == nullptr || own->value != value.text);
  }
  try {
    parse_value(param, value, run.config());
  } catch (const Error& error) {
    throw invalid(fmt::format("{} {}: {}", header != nullptr ? "header" : "parameter", param.name, error.what()));
  }
  return value;
}

/// An instance for this run alone, unless the step's own will do.
std::optional<Instance> instance_for(const Step& step, const Run& run) {
  const Declaration& declaration = step.activity->declaration;
  Values values;
  for (std::size_t place = 0; place < declaration.params.size(); ++place) {
    if (auto value = value_from_run(step, place, run)) {
      values.push_back(std::move(*value));
    } else if (declaration.params[place].has(SLUICE_PARAM_REQUIRED) && !has_value(step.values, place)) {
      throw invalid(fmt::format("the required parameter \"{}\" is missing", declaration.params[place].name));
    }
  }
  if (values.empty() && step.instance) {
    return std::nullopt;
  }
  for (const Value& own : step.values) {
    if (!own.suffix.empty() || !has_value(values, own.param)) {
      values.push_back(own);
    }
  }
  return Instance(step.activity.pin, declaration, values);
}

void run_step(const Step& step, Run& run) {
  const Declaration& declaration = step.activity->declaration;
  run.step = step.text->name;
  if ((run.kind & declaration.raw.takes) == 0) {
    throw invalid(fmt::format("the step takes {}, but was given {}", describe_kinds(declaration.raw.takes),
                              describe_kinds(run.kind)));
  }
  const Blame blame(step.activity.pin->plugin, declaration.name, &run.input);
  const std::optional<Instance> own = instance_for(step, run);
  abi::call(step.activity->table.run, own ? own->get() : step.instance->get(), &run);
  if (std::has_single_bit(declaration.raw.gives)) {
    run.kind = declaration.raw.gives;
  }
  crash_point("step");
}

void time_step(const Step& step, Run& run) {
  const auto began = Clock::now();
  try {
    run_step(step, run);
  } catch (...) {
    note_step(run.timings, step.text->name, Clock::now() - began, true);
    throw;
  }
  note_step(run.timings, step.text->name, Clock::now() - began, false);
}

}  // namespace

void interpret(const Route& route, Run& run) {
  for (const auto& flow : route.flows) {
    if (flow->file->when && !flow->file->when->matches(run.trigger_headers(), run.topic)) {
      continue;
    }
    run.begin_flow(flow->file->name);
    note_flow(run.timings, flow->file->name);
    for (auto step = flow->steps.begin(); step != flow->steps.end() && !run.flow_finished; ++step) {
      if (!step->text->when || step->text->when->matches(run.headers, run.topic)) {
        time_step(*step, run);
      }
    }
  }
  run.step.clear();
  // To commit now would consume input that nobody has handled. A plain event has none to lose.
  if (run.flow.empty() && run.input_kind != SLUICE_KIND_EVENT) {
    throw invalid(fmt::format("no flow on {} has a When condition that holds for it", run.topic));
  }
}

}  // namespace sluice::core
