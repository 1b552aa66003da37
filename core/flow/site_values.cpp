#include "flow/site_values.hpp"

#include "registry/settings.hpp"

namespace sluice::core {
namespace {

/// A declaration that may have a value's name among its parameters.
struct Reader {
  const Declaration* declaration;
  bool says_meanings;
};

using Readers = std::vector<Reader>;

template <class Item>
Readers reader_if_active(const Pinned<Item>& item) {
  return item ? Readers{{&item->declaration, item.pin->settings.has_value()}} : Readers{};
}

void add_activities(const Offer& plugin, Readers& readers) {
  for (const Activity& activity : plugin.activities) {
    readers.push_back({&activity.declaration, plugin.settings.has_value()});
  }
}

Readers readers_of(const Section& component, const Catalog& catalog) {
  if (same_name(component.name, host_settings().name)) {
    return {{&host_settings(), true}};
  }
  Readers readers = reader_if_active(catalog.activities.find(component.name));
  for (const Pin& plugin : catalog.plugins) {
    if (same_name(plugin->plugin, component.name)) {
      add_activities(*plugin, readers);
      if (plugin->settings) {
        readers.push_back({&*plugin->settings, true});
      }
    }
  }
  return readers;
}

class Finder {
 public:
  Finder(const Catalog& catalog, sluice_meaning wanted) : secret_names_(catalog), wanted_(wanted) {}

  void consider(sluice_place place, std::string_view owner, const Setting& setting, const Readers& readers) {
    SiteValue value{place, owner, setting.value};
    // The log masks whatever came from ${env:...} or ${file:...}. But a folder that is named so is still a folder, and
    // a caller that was not shown it would take it for nobody's.
    bool secret = secret_names_.hides(setting.name, setting.value);
    for (const auto& [declaration, says_meanings] : readers) {
      if (const auto match = match_parameter(*declaration, setting.name)) {
        value.meanings |= declaration->params[match->param].meanings;
        secret = secret || declaration->params[match->param].has(SLUICE_PARAM_SECRET);
        value.suffix = match->suffix;
        const bool all_have_said = says_meanings && value.knowledge != SLUICE_MEANING_UNSAID;
        value.knowledge = all_have_said ? SLUICE_KNOWN : SLUICE_MEANING_UNSAID;
      }
    }
    const bool matters = (value.meanings & wanted_) != 0 || value.knowledge != SLUICE_KNOWN;
    if (matters && !secret) {
      found.push_back(std::move(value));
    }
  }

  void consider(sluice_place place, std::string_view owner, const Settings& settings, const Readers& readers) {
    for (const Setting& setting : settings) {
      consider(place, owner, setting, readers);
    }
  }

  std::vector<SiteValue> found;

 private:
  const SecretNames secret_names_;
  const sluice_meaning wanted_;
};

}  // namespace

std::vector<SiteValue> find_site_values(const Plan& plan, sluice_meaning meanings) {
  Finder finder(plan.catalog, meanings);
  Readers any_step;
  for (const Pin& plugin : plan.catalog.plugins) {
    add_activities(*plugin, any_step);
  }
  for (const AdapterConfig& adapter : plan.config->adapters) {
    const auto type = plan.catalog.adapters.find(adapter.type);
    for (const Setting& setting : adapter.params) {
      if (type && !match_parameter(type->declaration, setting.name)) {
        finder.consider(SLUICE_PLACE_EXTRA, adapter.name, setting, any_step);
      } else {
        finder.consider(SLUICE_PLACE_ADAPTER, adapter.name, setting, reader_if_active(type));
      }
    }
  }
  for (const Section& mapping : plan.config->mappings) {
    finder.consider(SLUICE_PLACE_MAPPING, mapping.name, mapping.params, any_step);
  }
  for (const Section& component : plan.config->components) {
    finder.consider(SLUICE_PLACE_COMPONENT, component.name, component.params, readers_of(component, plan.catalog));
  }
  for (const FlowEntry& entry : plan.flows) {
    each_step(entry.flow->steps, [&](const Step& step) {
      if (step.text->runs_an_activity()) {
        finder.consider(SLUICE_PLACE_STEP, entry.flow->file->name, step.text->params, reader_if_active(step.activity));
      }
    });
  }
  return std::move(finder.found);
}

}  // namespace sluice::core
