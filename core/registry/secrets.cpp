#include "registry/secrets.hpp"

namespace sluice::core {

SecretNames::SecretNames(const Catalog& catalog) {
  const auto collect = [&](const auto& items) {
    for (const auto& item : items) {
      for (const Parameter& param : item.declaration.params) {
        if (param.has(SLUICE_PARAM_SECRET)) {
          declared_.insert(lower(param.name));
          std::ranges::for_each(param.aliases, [&](const std::string& alias) { declared_.insert(lower(alias)); });
        }
      }
    }
  };
  for (const Pin& plugin : catalog.plugins) {
    collect(plugin->activities);
    collect(plugin->adapters);
  }
}

bool SecretNames::contains(std::string_view name) const {
  // A numbered or prefixed parameter is declared by its stem.
  const std::string lowered = lower(name);
  return sounds_secret(name) || declared_.contains(lowered) ||
         declared_.contains(lowered.substr(0, lowered.find('.'))) ||
         declared_.contains(lowered.substr(0, lowered.find_last_not_of("0123456789") + 1));
}

void SecretNames::mark(Config& config, Log& log) const {
  const auto mark_each = [&](auto& owners) {
    for (auto& owner : owners) {
      for (Setting& setting : owner.params) {
        setting.secret |= contains(setting.name);
        if (setting.secret) {
          log.add_secret(setting.value);
        }
      }
    }
  };
  mark_each(config.adapters);
  mark_each(config.mappings);
  mark_each(config.components);
}

void SecretNames::mask(const FlowFile& flow, Log& log) const {
  for (const StepText& step : flow.steps) {
    for (const Setting& setting : step.params) {
      if (setting.secret || contains(setting.name)) {
        log.add_secret(setting.value);
      }
    }
  }
}

}  // namespace sluice::core
