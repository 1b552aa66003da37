#include "work/guarded_values.hpp"

#include <fmt/format.h>

#include <sluice/record.hpp>

#include "flow/header_permit.hpp"

namespace sluice::core {
namespace {

constexpr std::string_view resource_type = "ResourceType";

std::vector<std::string_view> spellings_of(const Parameter& param) {
  std::vector<std::string_view> names{param.name};
  names.insert(names.end(), param.aliases.begin(), param.aliases.end());
  return names;
}

/// The first header or setting that `find` gives for one of the names, unless it has no value.
template <class Find>
auto first_given(const Parameter& param, const std::vector<std::string_view>& names, Find find) {
  decltype(find(names.front())) found = nullptr;
  for (auto name = names.begin(); found == nullptr && name != names.end(); ++name) {
    found = find(*name);
  }
  const bool blank = found != nullptr && (param.locked() ? trim(found->value).empty() : is_blank(param, found->value));
  return blank ? nullptr : found;
}

const Setting* first_in(const Settings& settings, const Parameter& param, const std::vector<std::string_view>& names) {
  return first_given(param, names, [&](std::string_view name) { return find_setting(settings, name); });
}

}  // namespace

StepGuards::StepGuards(const Step& step, Run& run, const Values& computed)
    : step_(step), run_(run), params_(step.activity->declaration.params), computed_(computed) {
  bool any = false;
  for (std::size_t place = 0; place < params_.size(); ++place) {
    if (params_[place].has(SLUICE_PARAM_GUARDED)) {
      any = true;
      params_[place].repeats() ? rule_on_each_header(place) : rule(place, spellings_of(params_[place]));
    }
  }
  if (!any) {
    return;
  }
  refuse_evasion();
  std::string& note = run.notes[SLUICE_GUARDED_NOTE];
  note.clear();
  for (const Ruling& ruling : rulings_) {
    note += make_record(ruling.name, ruling.standing, ruling.value);
  }
}

const StepGuards::Ruling* StepGuards::find(std::size_t place) const {
  const auto found = std::ranges::find(rulings_, place, &Ruling::place);
  return found != rulings_.end() ? &*found : nullptr;
}

const Setting* StepGuards::site_setting(const Parameter& param) const {
  const Setting* found = run_.site_setting(param.name);
  for (auto alias = param.aliases.begin(); found == nullptr && alias != param.aliases.end(); ++alias) {
    found = run_.site_setting(*alias);
  }
  const bool counts =
      found != nullptr && !is_blank(param, found->value) && !(mapping_overruled_ && is_of_a_mapping(found));
  return counts ? found : nullptr;
}

/// A numbered or prefixed parameter has a ruling for each header that spells it. The activity has the step's own values
/// already.
void StepGuards::rule_on_each_header(std::size_t place) {
  const std::string& stem = params_[place].name;
  for (const Header& header : run_.frame.headers) {
    if (same_name(std::string_view(header.name).substr(0, stem.size()), stem)) {
      if (const auto match = match_parameter(step_.activity->declaration, header.name);
          match && match->param == place) {
        const std::string name = stem + (params_[place].has(SLUICE_PARAM_PREFIXED) ? "." : "") + match->suffix;
        rule(place, {name});
      }
    }
  }
}

void StepGuards::rule(std::size_t place, const Names& names) {
  Ruling ruling = rank(params_[place], names);
  if (ruling.standing == SLUICE_STANDING_NONE) {
    return;
  }
  ruling.place = place;
  ruling.name = names.front();
  if (const auto result = std::ranges::find(computed_, place, &Value::param);
      result != computed_.end() && ruling.standing == SLUICE_STANDING_STEP && !params_[place].repeats()) {
    ruling.value = result->text;
  }
  if (const Header* header = run_.frame.headers.find(ruling.name); header != nullptr && header->value != ruling.value) {
    run_.transaction.trace("ignored the header " + ruling.name);
  }
  rulings_.push_back(std::move(ruling));
}

StepGuards::Ruling StepGuards::rank(const Parameter& param, const Names& names) {
  const auto ruling = [](sluice_standing standing, const auto* given) {
    return Ruling{.standing = standing, .value = given->value};
  };
  const Header* header =
      first_given(param, names, [&](std::string_view name) { return run_.frame.headers.find(name); });
  const Setting* setting = first_given(param, names, [&](std::string_view name) { return run_.site_setting(name); });
  // A setting that is no secret became a header at the trigger, and a step may have removed that on purpose.
  if (setting != nullptr && !setting->secret && run_.frame.headers.find(setting->name) == nullptr) {
    setting = nullptr;
  }
  const bool let_in = (header != nullptr || setting != nullptr) && header_may_set(*step_.text, param);
  const Setting* own = first_in(step_.text->params, param, names);
  // In a short step what is written is what runs, unless the step itself lets a header in.
  const bool insists = own != nullptr && step_.is_short() && !let_in;
  if (!insists && header != nullptr &&
      (is_own(*header) || (let_in && (setting == nullptr || setting->value != header->value)))) {
    return ruling(SLUICE_STANDING_INVITED, header);
  }
  if (!insists && setting != nullptr && (let_in || !is_of_a_mapping(setting) || !sender_picked_mapping())) {
    return ruling(SLUICE_STANDING_ADAPTER, setting);
  }
  if (own != nullptr) {
    mapping_overruled_ |= setting != nullptr && setting->value != own->value;
    return ruling(SLUICE_STANDING_STEP, own);
  }
  if (setting != nullptr) {
    return ruling(SLUICE_STANDING_MAPPING, setting);
  }
  if (const Setting* inherited = of_component(param, names)) {
    return ruling(SLUICE_STANDING_COMPONENT, inherited);
  }
  return header != nullptr ? ruling(SLUICE_STANDING_SENDER, header) : Ruling{};
}

const Setting* StepGuards::of_component(const Parameter& param, const Names& names) const {
  const Declaration& declaration = step_.activity->declaration;
  const auto look_in = [&](const std::string& name) {
    const Section* component = run_.config().find_component(name);
    return component != nullptr ? first_in(component->params, param, names) : nullptr;
  };
  const Setting* found = look_in(declaration.name);
  for (auto alias = declaration.aliases.begin(); found == nullptr && alias != declaration.aliases.end(); ++alias) {
    found = look_in(*alias);
  }
  return found != nullptr ? found : look_in(step_.activity.pin->plugin);
}

bool StepGuards::is_own(const Header& header) const {
  const auto note = run_.notes.find(SLUICE_OWN_HEADER_NOTE + lower(header.name));
  return note != run_.notes.end() && note->second == make_record(run_.flow_name(), header.value);
}

bool StepGuards::is_of_a_mapping(const Setting* setting) const {
  return std::ranges::any_of(run_.config().mappings, [&](const Section& mapping) {
    return find_setting(mapping.params, setting->name) == setting;
  });
}

bool StepGuards::sender_picked_mapping() const {
  const Setting* type = run_.site_setting(resource_type);
  return type == nullptr || is_of_a_mapping(type) || !same_name(type->value, run_.input.headers.get(resource_type));
}

/// An adapter can give its input a ResourceType, whose mapping gives the statement. A sender who names another type is
/// rid of that mapping, and must not then be taken for the only one who gives a value.
void StepGuards::refuse_evasion() const {
  const auto sent = std::ranges::find(rulings_, sluice_standing{SLUICE_STANDING_SENDER}, &Ruling::standing);
  const Setting* type = sent != rulings_.end() ? run_.site_setting(resource_type) : nullptr;
  if (type == nullptr || is_of_a_mapping(type) || !sender_picked_mapping()) {
    return;
  }
  for (const Section& mapping : run_.config().mappings) {
    for (const Setting& setting : mapping.params) {
      const auto match = match_parameter(step_.activity->declaration, setting.name);
      if (!same_name(mapping.name, type->value) || !match || !params_[match->param].has(SLUICE_PARAM_GUARDED)) {
        continue;
      }
      if (const Ruling* ruling = find(match->param); ruling == nullptr || ruling->standing == SLUICE_STANDING_SENDER) {
        throw invalid(
            fmt::format("header {} cannot stand in for the {} of the adapter's resource mapping \"{}\", "
                        "unless the step has {}=\"{}\"",
                        sent->name, setting.name, mapping.name, header_permit, params_[sent->place].name));
      }
    }
  }
}

}  // namespace sluice::core
