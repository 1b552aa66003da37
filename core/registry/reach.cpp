#include "registry/reach.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sluice/error.hpp>
#include <sluice/text.hpp>

#include "registry/secrets.hpp"
#include "registry/values.hpp"

namespace sluice::core {
namespace {

constexpr std::string_view event_queues = "$events/";
constexpr std::string_view trigger_queues = "$trigger/";

bool is_trusted(const Offer& plugin, const Config& config) {
  return !plugin.is_isolated && std::ranges::count(config.host.trusted_plugins, plugin.plugin) > 0;
}

template <class Item>
bool has_one_called(const std::vector<Item>& items, std::string_view name) {
  const auto is_it = [&](const std::string& own) { return same_name(own, name); };
  return std::ranges::any_of(items, [&](const Item& item) {
    return is_it(item.declaration.name) || std::ranges::any_of(item.declaration.aliases, is_it);
  });
}

/// "timer" in "timer/Night".
std::string_view storage_of(std::string_view name) { return name.substr(0, name.find('/')); }

bool owns(const Offer& plugin, const Config& config, std::string_view storage) {
  return storage == plugin.plugin || std::ranges::count(plugin.asks_for.storage, storage) > 0 ||
         is_trusted(plugin, config);
}

/// A service can be handed the run of the step that calls it, and a call on a run does not say who makes it. So for as
/// long as a plugin holds a service, it reaches what the provider reaches.
bool reaches_storage(const Offer& plugin, const Config& config, std::string_view storage) {
  if (owns(plugin, config, storage)) {
    return true;
  }
  std::vector<Pin> providers = plugin.held_services->providers();
  for (std::size_t place = 0; place < providers.size(); ++place) {
    if (owns(*providers[place], config, storage)) {
      return true;
    }
    for (Pin& further : providers[place]->held_services->providers()) {
      if (std::ranges::count(providers, further) == 0) {
        providers.push_back(std::move(further));
      }
    }
  }
  return false;
}

Error out_of_reach(const Offer& plugin, std::string_view sort, std::string_view name, std::string_view storage) {
  return invalid(fmt::format(
      "the {} \"{}\" is not plugin {}'s own; it must declare that it needs the storage \"{}\", or be among the host's "
      "TrustedPlugins",
      sort, name, plugin.plugin, storage));
}

}  // namespace

PluginNeeds needs_of(const Offer& plugin, const Config& config) {
  PluginNeeds needs = plugin.asks_for;
  needs.secrets = needs.secrets || is_trusted(plugin, config);
  needs.other_settings = needs.other_settings || needs.secrets;
  return needs;
}

std::vector<std::string> describe_needs(const Offer& plugin, const Config& config) {
  const PluginNeeds needs = needs_of(plugin, config);
  std::vector<std::string> words;
  if (needs.other_settings) {
    words.emplace_back(needs.secrets ? "all settings and secrets" : "all settings but secrets");
  }
  if (is_trusted(plugin, config)) {
    words.emplace_back("the storage of all plugins");
  }
  for (const std::string& storage : needs.storage) {
    words.push_back("the storage " + storage);
  }
  return words;
}

SettingsReach::SettingsReach(const Offer& plugin, const Config& config, const Catalog& catalog)
    : plugin_(plugin), catalog_(catalog), needs_(needs_of(plugin, config)) {}

bool SettingsReach::has_in_component(const Section& component, const Setting& setting) const {
  return same_name(component.name, plugin_.plugin) || has_one_called(plugin_.activities, component.name) ||
         same_name(component.name, "host") || has_foreign(setting);
}

bool SettingsReach::has_in_adapter(const AdapterConfig& adapter, const Setting& setting) const {
  if (has_one_called(plugin_.adapters, adapter.type) || has_foreign(setting)) {
    return true;
  }
  // While the adapter's plugin is stopped, its own parameters cannot be told from its extras, so all are hidden.
  const auto type = catalog_.adapters.find(adapter.type);
  return type && !match_parameter(type->declaration, setting.name) && has_shared(setting);
}

bool SettingsReach::has_shared(const Setting& setting) const {
  // To declare a parameter called FtpPassword must not be enough to read that of every mapping. A third party's
  // isolated plugin gets such a secret only as the value of a step that the site has written.
  if (plugin_.is_isolated && !plugin_.is_shipped) {
    return !setting.secret;
  }
  const auto takes_it = [&](const auto& item) { return match_parameter(item.declaration, setting.name).has_value(); };
  return !setting.secret || has_foreign(setting) || std::ranges::any_of(plugin_.activities, takes_it) ||
         std::ranges::any_of(plugin_.adapters, takes_it);
}

bool SettingsReach::has_foreign(const Setting& setting) const {
  if (needs_.secrets || !needs_.other_settings) {
    return needs_.secrets;
  }
  // Any value that came from ${env:...} or ${file:...} is masked as a secret, but only some of those are credentials.
  return !setting.secret || (setting.has_reference && !SecretNames(catalog_).hides(setting.name, setting.value));
}

bool is_storage_of_host(std::string_view name) { return name == "host" || name.starts_with('$'); }

bool reaches_key(const Offer& plugin, const Config& config, std::string_view key) {
  return !is_storage_of_host(storage_of(key)) && reaches_storage(plugin, config, storage_of(key));
}

void check_key_in_reach(const Offer& plugin, const Config& config, std::string_view key) {
  if (is_storage_of_host(storage_of(key))) {
    throw invalid(fmt::format("the state key \"{}\" is the host's own, which no plugin may use", key));
  }
  if (!reaches_storage(plugin, config, storage_of(key))) {
    throw out_of_reach(plugin, "state key", key, storage_of(key));
  }
}

void check_queue_in_reach(const Offer& plugin, const Config& config, std::string_view queue) {
  if (!queue.starts_with('$')) {
    return;
  }
  const std::string_view storage = storage_of(queue.substr(1));
  if (queue.starts_with(trigger_queues) || is_storage_of_host(storage)) {
    throw invalid(fmt::format("the queue \"{}\" is the host's own, which no plugin may use", queue));
  }
  if (queue.starts_with(event_queues)) {
    const auto is_its_own = [&](const AdapterConfig& adapter) {
      return adapter.name == queue.substr(event_queues.size()) && has_one_called(plugin.adapters, adapter.type);
    };
    if (std::ranges::none_of(config.adapters, is_its_own) && !is_trusted(plugin, config)) {
      // An adapter that has just been taken out of the configuration ends up here too, so this must park nothing.
      throw unavailable(fmt::format("the queue \"{}\" is not for an adapter of plugin {}", queue, plugin.plugin));
    }
    return;
  }
  if (!reaches_storage(plugin, config, storage)) {
    throw out_of_reach(plugin, "queue", queue, storage);
  }
}

}  // namespace sluice::core
