#include "flow/places.hpp"

#include <algorithm>

namespace sluice::core {
namespace {

namespace fs = std::filesystem;

bool means(const Parameter& param, sluice_meaning meaning) { return (param.meanings & meaning) != 0; }

bool chooses_destination(const Parameter& param) {
  return (means(param, SLUICE_MEANS_DESTINATION) && param.type != SLUICE_PARAM_CHOICE) ||
         param.type == SLUICE_PARAM_TOPIC;
}

/// True if the step might set a header of this name: a value has the name in it, or a parameter is called so.
bool may_set(const Step& step, std::string_view header) {
  return std::ranges::any_of(step.values, [&](const Value& value) {
    const Parameter& param = step.activity->declaration.params[value.param];
    if (chooses_destination(param) || param.type == SLUICE_PARAM_QUEUE) {
      return false;
    }
    return same_name(param.name, header) ||
           lower(value.suffix + ' ' + value.text).find(lower(header)) != std::string::npos;
  });
}

}  // namespace

Place folder_at(const std::string& path, const Config& config) {
  std::error_code unreadable;
  fs::path real = fs::weakly_canonical(config.home / path, unreadable);
  if (unreadable) {
    real = (config.home / path).lexically_normal();
  }
  return {Place::Sort::folder, real.has_filename() ? real : real.parent_path()};
}

std::optional<Inlet> Inlet::of(const SourcePlan& source, const Config& config) {
  if ((source.adapter->table.flags & SLUICE_ADAPTER_OWN_TOPICS) != 0) {
    return std::nullopt;
  }
  Inlet inlet{&source, {}};
  for (const Value& value : source.values) {
    const Parameter& param = source.adapter->declaration.params[value.param];
    if (means(param, SLUICE_MEANS_SUBFOLDERS)) {
      inlet.subfolders = value.number != 0;
    } else if (means(param, SLUICE_MEANS_INPUT) && means(param, SLUICE_MEANS_FOLDER)) {
      inlet.place = folder_at(value.text, config);
    } else if (means(param, SLUICE_MEANS_INPUT) && param.type == SLUICE_PARAM_QUEUE) {
      inlet.place = {Place::Sort::queue, value.text};
    } else if (means(param, SLUICE_MEANS_INPUT) && value.text != param.fallback) {
      inlet.selection += value.text;
    }
  }
  return inlet.place.name.empty() ? std::nullopt : std::optional(inlet);
}

void Traveller::collect_names(const Flow& flow, std::vector<const Parameter*>& names) {
  for (const Step& step : flow.steps) {
    if (!step.activity) {
      continue;
    }
    for (const Parameter& param : step.activity->declaration.params) {
      if (chooses_destination(param) && std::ranges::count(names, &param) == 0) {
        names.push_back(&param);
      }
    }
  }
}

bool Traveller::reaches(const Inlet& inlet, const Place& place) const {
  if (inlet.place.sort != place.sort || (!inlet.selection.empty() && !selections_.contains(inlet.selection))) {
    return false;
  }
  if (place.sort == Place::Sort::queue) {
    const QueueConfig* queue = config_->find_queue(place.name);
    return inlet.place == place || (queue != nullptr && std::ranges::count(queue->subscriptions, inlet.place.name) > 0);
  }
  if (inlet.subfolders) {
    return !hidden_ && (place.name + '/').starts_with(inlet.place.name + '/');
  }
  return !hidden_ && !in_subfolder_ && inlet.place == place;
}

void Traveller::enter(const Inlet& inlet) {
  if (inlet.place.sort == Place::Sort::folder) {
    // A file has no headers.
    headers_.clear();
    selections_.insert(inlet.selection);
  }
  last_queue_ = inlet.place.sort == Place::Sort::queue ? inlet.place.name : "";
  for (const Setting& extra : inlet.source->extras) {
    fill_in(extra.name, extra.value);
  }
}

void Traveller::fill_in(const std::string& header, const Known& value) {
  headers_.emplace(lower(header), value);
  // That header chooses a resource mapping, which fills in others.
  if (same_name(header, "ResourceType")) {
    for (const Section& mapping : config_->mappings) {
      for (const Setting& setting : mapping.params) {
        headers_.emplace(lower(setting.name), std::nullopt);
      }
    }
  }
}

void Traveller::pass(const Step& step) {
  for (const Parameter* param : *names_) {
    if (may_set(step, param->name)) {
      headers_[lower(param->name)] = std::nullopt;
    }
  }
  if (may_set(step, "ResourceType")) {
    fill_in("ResourceType", std::nullopt);
  }
  if (may_set(step, "SourceName")) {
    selections_.clear();
  }
}

Traveller::Known Traveller::value_of(const Step& step, std::size_t place) const {
  const Parameter& param = step.activity->declaration.params[place];
  const bool is_written = step.is_short() && step.given[place];
  if (const auto header = headers_.find(lower(param.name)); header != headers_.end() && !is_written) {
    // A step can look at the header of a parameter that is locked, and decide for itself.
    return param.locked() ? std::nullopt : header->second;
  }
  const auto own = std::ranges::find(step.values, place, &Value::param);
  return own != step.values.end() ? own->text : "";
}

void Traveller::write_under(const std::vector<Known>& names) {
  for (const Known& name : names) {
    selections_.clear();
    in_subfolder_ = in_subfolder_ || (name && name->find('/') != std::string::npos);
    hidden_ = hidden_ || (name && name->starts_with('.'));
  }
}

/// A step that can be given its queue in several ways must leave no doubt which it is.
std::optional<Place> Traveller::queue_among(const std::string& queue, const std::vector<Known>& others) const {
  const QueueConfig* chosen = config_->find_queue(queue);
  for (const Known& other : others) {
    const QueueConfig* named = other ? config_->find_queue(*other) : nullptr;
    if (named == nullptr || (chosen != nullptr ? named != chosen : named->name == last_queue_)) {
      return std::nullopt;
    }
    chosen = named;
  }
  return chosen != nullptr ? std::optional(Place{Place::Sort::queue, chosen->name}) : std::nullopt;
}

std::optional<std::pair<Place, Traveller>> Traveller::delivery_by(const Step& step) const {
  const std::vector<Parameter>& params = step.activity->declaration.params;
  const Parameter* main = nullptr;
  Known where;
  std::vector<Known> names;
  for (std::size_t place = 0; place < params.size(); ++place) {
    const Parameter& param = params[place];
    if (!chooses_destination(param)) {
      continue;
    }
    if (param.type != SLUICE_PARAM_TEXT || means(param, SLUICE_MEANS_FOLDER)) {
      main = &param;
      where = value_of(step, place);
    } else if (Known name = value_of(step, place); name != "") {
      names.push_back(std::move(name));
    }
  }
  if (!where) {
    return std::nullopt;
  }
  Traveller delivered = *this;
  std::optional<Place> place;
  if (main->type == SLUICE_PARAM_QUEUE) {
    place = queue_among(*where, names);
    delivered.pass(step);
  } else if (main->type == SLUICE_PARAM_TOPIC) {
    place = {Place::Sort::topic, *where};
  } else if (!where->empty()) {
    place = folder_at(*where, *config_);
    delivered.write_under(names);
  }
  return place ? std::optional(std::pair(*place, delivered)) : std::nullopt;
}

}  // namespace sluice::core
