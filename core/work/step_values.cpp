#include "work/step_values.hpp"

#include <fmt/format.h>

#include <sluice/percent.hpp>

#include "work/calling_plugin.hpp"
#include "work/guarded_values.hpp"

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

/// The text that this run brings for a parameter, if that outranks the step's own.
std::optional<std::string_view> text_from_run(const Step& step, std::size_t place, const Run& run,
                                              const StepGuards& guards) {
  const Parameter& param = step.activity->declaration.params[place];
  if (param.has(SLUICE_PARAM_GUARDED) && !param.locked()) {
    const StepGuards::Ruling* ruling = guards.find(place);
    if (ruling == nullptr || ruling->standing == SLUICE_STANDING_STEP ||
        ruling->standing == SLUICE_STANDING_COMPONENT) {
      return std::nullopt;
    }
    return ruling->value;
  }
  if (param.repeats() || step.insists_on(place)) {
    return std::nullopt;
  }
  if (const Header* header =
          param.locked() ? nullptr : find_for(param, [&](const auto& name) { return run.frame.headers.find(name); })) {
    return header->value;
  }
  // A setting that is no secret became a header at the trigger, and a step may have removed that on purpose.
  const Setting* setting = guards.site_setting(param);
  if (setting == nullptr || !(param.locked() || setting->secret)) {
    return std::nullopt;
  }
  return setting->value;
}

std::optional<Value> value_from_run(const Step& step, std::size_t place, const Run& run, const StepGuards& guards) {
  const auto text = text_from_run(step, place, run, guards);
  if (!text) {
    return std::nullopt;
  }
  const Parameter& param = step.activity->declaration.params[place];
  const Setting* setting = find_for(param, [&](const auto& name) { return run.site_setting(name); });
  const Setting* own = find_for(param, [&](const auto& name) { return find_setting(step.text->params, name); });
  Value value{place, "", std::string(*text)};
  value.from_header = (setting == nullptr || setting->value != *text) && (own == nullptr || own->value != *text);
  try {
    parse_value(param, value, run.config());
  } catch (const Error& error) {
    const bool is_header = value.from_header || (!param.locked() && (setting == nullptr || !setting->secret));
    throw invalid(fmt::format("{} {}: {}", is_header ? "header" : "parameter", param.name, error.what()));
  }
  return value;
}

bool means_destination(const Parameter& param, sluice_param_type type) {
  return param.type == type &&
         (param.meanings & (SLUICE_MEANS_DESTINATION | SLUICE_MEANS_FOLDER)) == SLUICE_MEANS_DESTINATION;
}

/// A short step that writes out the name of its file means just that file. So it takes no other way to name it, such as
/// a NameTemplate, from a mapping or a component, and no sender can have it add to that file in place of replacing it.
bool is_ruled_out(const Step& step, const Value& value) {
  const std::vector<Parameter>& params = step.activity->declaration.params;
  const Parameter& param = params[value.param];
  const bool concerns_name = means_destination(param, SLUICE_PARAM_TEXT) ||
                             (means_destination(param, SLUICE_PARAM_CHOICE) && value.from_header);
  if (!concerns_name || !step.is_short() || step.given[value.param]) {
    return false;
  }
  for (std::size_t place = 0; place < params.size(); ++place) {
    if (step.given[place] && means_destination(params[place], SLUICE_PARAM_TEXT)) {
      return true;
    }
  }
  return false;
}

/// `sluice check` has shown the guarantee of a short step as it is written, and a sender must not make that untrue.
void refuse_weaker_guarantee(const Step& step, const Values& values) {
  const Declaration& declaration = step.activity->declaration;
  if (!step.is_short() || declaration.raw.guarantee_of == nullptr || !step.instance) {
    return;
  }
  const auto mode = std::ranges::find_if(values, [&](const Value& value) {
    return value.from_header && !step.given[value.param] &&
           means_destination(declaration.params[value.param], SLUICE_PARAM_CHOICE);
  });
  if (mode != values.end() && step.instance->guarantee() == SLUICE_EXACTLY_ONCE &&
      Instance(step.activity.pin, declaration, values).guarantee() != SLUICE_EXACTLY_ONCE) {
    throw invalid(
        fmt::format("header {0}: with {1} the step would not be exactly once. To allow that, write "
                    "{0}=\"{{{{header.{0}}}}}\" on the step",
                    declaration.params[mode->param].name, mode->text));
  }
}

bool names_a_place(const Parameter& param) {
  return param.has(SLUICE_PARAM_GUARDED) || param.type == SLUICE_PARAM_PATH || param.type == SLUICE_PARAM_QUEUE;
}

/// How many parts of a path are one of these.
std::ptrdiff_t count_parts(std::string_view path, const std::vector<std::string>& wanted) {
  return std::ranges::count_if(split(path, "/\\"), [&](const std::string& part) { return is_one_of(part, wanted); });
}

/// The sender chooses what is inserted, but must not lead a path upwards with that: neither with "..", nor with a dot
/// that meets one of the flow's. `fixed` is the text with a letter in place of each insertion.
void refuse_detour(const Parameter& param, std::string_view result, std::string_view fixed) {
  constexpr sluice_meaning places = SLUICE_MEANS_FOLDER | SLUICE_MEANS_FILE | SLUICE_MEANS_DESTINATION;
  if ((param.meanings & SLUICE_MEANS_URL) != 0) {
    const auto dots = [](std::string_view url) { return count_parts(url.substr(0, url.find('?')), {".", ".."}); };
    if (dots(result) > dots(fixed)) {
      // The URL is not repeated, since its fixed part may be a secret.
      throw invalid("\".\" or \"..\" would lead to another path of the server");
    }
  } else if ((param.meanings & places) != 0 && count_parts(result, {".."}) > count_parts(fixed, {".."})) {
    throw invalid(fmt::format("\"{}\" would lead out of the folder", result));
  }
}

/// With an empty id, a request for /orders/{{id}} would be one for all orders. A value in the query may be empty.
std::string escaped_for_url(std::string_view before, std::string_view inserted) {
  if (inserted.empty() && before.find('?') == std::string_view::npos) {
    throw invalid("an empty value would lead to another path of the server");
  }
  return percent_encode(inserted);
}

/// Calls `compute`, and lays its failure to this value's line and parameter.
template <class Compute>
auto concerning(const Step& step, const Value& value, Run& run, Compute compute) {
  const Parameter& param = step.activity->declaration.params[value.param];
  try {
    return compute(param);
  } catch (const Error& error) {
    run.position.line = value.line;
    throw Error(error.kind(), fmt::format("{}: {}", param.spelled(value.suffix), error.what()));
  }
}

Value computed_value(const Step& step, const ComputedValue& computed, Run& run) {
  Value value{computed.value.param, computed.value.suffix, result_of(step, computed, run)};
  concerning(step, computed.value, run, [&](const Parameter& param) {
    // An empty value would otherwise pass for one that is not given, and the input would go to a default place.
    if (is_blank(param, value.text) || (value.text.empty() && (param.meanings & SLUICE_MEANS_DESTINATION) != 0)) {
      throw invalid(fmt::format("{} is empty", computed.value.text));
    }
    // The server of a URL is the site's own, and the rest has been encoded.
    value.from_header = (param.meanings & SLUICE_MEANS_URL) == 0;
    parse_value(param, value, run.config());
  });
  return value;
}

}  // namespace

std::string result_of(const Step& step, const ComputedValue& computed, Run& run) {
  run.has_chosen_its_way = true;
  return concerning(step, computed.value, run, [&](const Parameter& param) {
    std::string result;
    std::string fixed;
    for (const TemplatePiece& piece : computed.pieces) {
      result += piece.literal;
      fixed += piece.literal;
      if (!piece.expression) {
        continue;
      }
      const CallingPlugin calling(run, piece.expression->plugin());
      if (param.has(SLUICE_PARAM_EXPRESSION)) {
        return piece.expression->json(&run);
      }
      const std::string inserted = piece.expression->text(&run);
      result += (param.meanings & SLUICE_MEANS_URL) != 0 ? escaped_for_url(result, inserted) : inserted;
      fixed += 'x';
    }
    refuse_detour(param, result, fixed);
    return result;
  });
}

std::optional<Values> values_for(const Step& step, Run& run) {
  const Declaration& declaration = step.activity->declaration;
  Values computed;
  for (const ComputedValue& one : step.computed) {
    if (!declaration.params[one.value.param].is_read_at_run_time()) {
      computed.push_back(computed_value(step, one, run));
    }
  }
  const StepGuards guards(step, run, computed);
  Values values;
  for (std::size_t place = 0; place < declaration.params.size(); ++place) {
    if (auto value = value_from_run(step, place, run, guards)) {
      run.has_chosen_its_way |= value->from_header && names_a_place(declaration.params[place]);
      values.push_back(std::move(*value));
    } else if (declaration.params[place].has(SLUICE_PARAM_REQUIRED) && !has_value(step.values, place) &&
               !has_value(computed, place)) {
      throw invalid(fmt::format("the required parameter \"{}\" is missing", declaration.params[place].name));
    }
  }
  const auto ruled_out = [&](const Value& value) { return is_ruled_out(step, value); };
  std::erase_if(values, ruled_out);
  if (values.empty() && computed.empty() && step.instance && std::ranges::none_of(step.values, ruled_out)) {
    return std::nullopt;
  }
  for (const Values* own_values : {&step.values, &std::as_const(computed)}) {
    for (const Value& own : *own_values) {
      if ((!own.suffix.empty() || !has_value(values, own.param)) && !ruled_out(own)) {
        values.push_back(own);
      }
    }
  }
  if (!computed.empty()) {
    sort_by_number(values);
  }
  refuse_weaker_guarantee(step, values);
  return values;
}

}  // namespace sluice::core
