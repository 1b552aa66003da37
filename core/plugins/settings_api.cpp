#include "plugins/settings_api.hpp"

#include <fmt/format.h>
#include <sluice/services/confirmation.h>

#include <algorithm>

#include "events/topic.hpp"
#include "flow/check_scope.hpp"
#include "flow/site_values.hpp"
#include "plugins/loaded_plugin.hpp"
#include "registry/reach.hpp"
#include "registry/settings.hpp"

namespace sluice::core {
namespace {

using abi::guard;
using abi::str;
using abi::view;

LoadedPlugin& plugin_of(sluice_host* host) { return *static_cast<LoadedPlugin*>(host); }

/// What one call of a plugin is answered from: the configuration that is being checked, or else the one in force.
struct Site {
  explicit Site(sluice_host* host)
      : plugin(plugin_of(host).offer()),
        plan(plugin_of(host).engine().plan.get()),
        config(CheckScope::current() != nullptr ? CheckScope::current()->config : *plan->config),
        reach(plugin, config, CheckScope::current() != nullptr ? CheckScope::current()->catalog : plan->catalog) {}

  /// Calls `visit(sort, name, settings, in_reach)` for each adapter, mapping and component.
  template <class Visit>
  void each_section(Visit visit) const {
    for (const AdapterConfig& adapter : config.adapters) {
      visit("adapter", adapter.name, adapter.params,
            [&](const Setting& one) { return reach.has_in_adapter(adapter, one); });
    }
    for (const Section& mapping : config.mappings) {
      visit("resource-mapping", mapping.name, mapping.params,
            [&](const Setting& one) { return reach.has_shared(one); });
    }
    for (const Section& component : config.components) {
      visit("component", component.name, component.params,
            [&](const Setting& one) { return reach.has_in_component(component, one); });
    }
  }

  Error refusal(std::string_view what, std::string_view need) const {
    return invalid(fmt::format(
        "plugin {} may not read {}; it must declare that it needs {}, or be among the host's TrustedPlugins",
        plugin.plugin, what, need));
  }

  const Offer& plugin;
  const std::shared_ptr<const Plan> plan;
  const Config& config;
  const SettingsReach reach;
};

sluice_status declare(sluice_host* host, const sluice_declaration* settings, sluice_error* error) {
  return guard(error, [&] {
    Offer& offer = plugin_of(host).offer_in_the_making();
    if (offer.settings) {
      throw invalid("a plugin declares its settings only once");
    }
    offer.settings = settings != nullptr ? Declaration(settings) : Declaration("", "", {});
    offer.settings->name = offer.plugin;
  });
}

void add_storage(Offer& offer, std::string_view name) {
  if (name.empty() || name.find('/') != std::string_view::npos || is_storage_of_host(name)) {
    throw invalid(fmt::format("\"{}\" is no storage that a plugin can ask for", name));
  }
  if (std::ranges::count(offer.asks_for.storage, name) == 0) {
    offer.asks_for.storage.emplace_back(name);
  }
}

sluice_status need(sluice_host* host, sluice_need what, sluice_str name, sluice_error* error) {
  return guard(error, [&] {
    Offer& offer = plugin_of(host).offer_in_the_making();
    if (what == SLUICE_NEED_OTHER_SETTINGS) {
      offer.asks_for.other_settings = true;
    } else if (what == SLUICE_NEED_SECRETS) {
      offer.asks_for.secrets = true;
    } else if (what == SLUICE_NEED_STORAGE) {
      add_storage(offer, view(name));
    } else {
      throw invalid(fmt::format("this host does not know the need {}", what));
    }
  });
}

sluice_status posts(sluice_host* host, sluice_str topic, sluice_error* error) {
  return guard(error, [&] {
    check_topic(view(topic));
    plugin_of(host).offer_in_the_making().topics.emplace_back(view(topic));
  });
}

sluice_status read(sluice_host* host, void** instance, sluice_error* error) {
  return guard(error, [&] {
    const Site site(host);
    if (!site.plugin.settings || site.plugin.settings->raw.create == nullptr) {
      throw failed(fmt::format("plugin {} has declared no settings", site.plugin.plugin));
    }
    Faults faults;
    FaultList list(std::string(config_file), faults);
    const Values values = bind_settings(site.plugin, site.config, list);
    // The input is not to blame, so it waits for the configuration to be mended.
    if (!faults.empty()) {
      throw unavailable(faults.front().text());
    }
    try {
      *instance = create_object(*site.plugin.settings, values);
    } catch (const Error& refused) {
      throw unavailable(fmt::format("component \"{}\": {}", site.plugin.plugin, refused.what()));
    }
  });
}

sluice_status each_value(sluice_host* host, sluice_meaning meanings, sluice_site_value_visitor visitor,
                         sluice_error* error) {
  return guard(error, [&] {
    const Site site(host);
    if (!needs_of(site.plugin, site.config).other_settings) {
      throw site.refusal("the values of other plugins", "other settings");
    }
    for (const SiteValue& found : find_site_values(*site.plan, meanings)) {
      const sluice_site_value value{sizeof value,     found.place,       found.knowledge, found.meanings,
                                    str(found.owner), str(found.suffix), str(found.text)};
      abi::call(visitor.visit, visitor.self, &value);
    }
  });
}

}  // namespace

const sluice_settings_api settings_api{
    .size = sizeof(sluice_settings_api),
    .declare = declare,
    .need = need,
    .posts = posts,
    .read = read,
    .each_value = each_value,
};

sluice_status get_setting(sluice_host* host, sluice_str component, sluice_str name, sluice_sink value,
                          sluice_error* error) {
  return guard(error, [&] {
    const Site site(host);
    // "adapter:Inbox" names an adapter, and a name without a sort names a component.
    const std::string_view wanted = view(component);
    const auto is_wanted = [&](std::string_view sort, std::string_view owner) {
      if (sort == "component") {
        return same_name(wanted, owner);
      }
      return wanted.size() == sort.size() + 1 + owner.size() && same_name(wanted, fmt::format("{}:{}", sort, owner));
    };
    const Setting* found = nullptr;
    site.each_section([&](std::string_view sort, std::string_view owner, const Settings& given, const auto& in_reach) {
      if (found != nullptr || !is_wanted(sort, owner)) {
        return;
      }
      found = find_setting(given, view(name));
      // To answer "not set" would have the plugin go on with a default that the site did not mean.
      if (found != nullptr && !in_reach(*found)) {
        throw site.refusal(fmt::format("{} of {} \"{}\"", found->name, sort, owner),
                           found->secret ? "secrets" : "other settings");
      }
    });
    if (found != nullptr) {
      abi::write(value, found->value);
    }
  });
}

sluice_status each_section(sluice_host* host, sluice_event_handler handler, sluice_error* error) {
  return guard(error, [&] {
    const Site site(host);
    site.each_section([&](std::string_view sort, std::string_view owner, const Settings& given, const auto& in_reach) {
      Headers parameters;
      for (const Setting& setting : given) {
        if (in_reach(setting)) {
          parameters.set({setting.name, setting.value});
        }
      }
      const auto raw = parameters.to_abi();
      abi::call(handler.handle, handler.self, str(fmt::format("{}/{}", sort, owner)),
                sluice_headers{raw.data(), raw.size()});
    });
  });
}

sluice_status config_text(sluice_host* host, sluice_sink text, sluice_error* error) {
  return guard(error, [&] {
    const Site site(host);
    if (!needs_of(site.plugin, site.config).secrets) {
      throw site.refusal("the text of the configuration", "secrets");
    }
    abi::write(text, site.config.text);
  });
}

void add_implied_needs(Offer& offer) {
  const auto has_transfer_service = [&](const Resource& resource) {
    return std::ranges::count(offer.services, resource.name + SLUICE_CONFIRMATION_SUFFIX, &Service::name) > 0;
  };
  if (std::ranges::any_of(offer.resources, has_transfer_service)) {
    add_storage(offer, "transfer");
  }
}

void lock_unless_open(Offer& offer) {
  if (!offer.settings) {
    return;
  }
  for (Activity& activity : offer.activities) {
    for (Parameter& param : activity.declaration.params) {
      if (!param.has(SLUICE_PARAM_OPEN | SLUICE_PARAM_GUARDED)) {
        param.flags |= SLUICE_PARAM_LOCKED;
      }
    }
  }
}

}  // namespace sluice::core
