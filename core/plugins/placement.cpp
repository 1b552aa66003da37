#include "plugins/placement.hpp"

#include <fmt/format.h>

#include "isolation/isolated_plugin.hpp"
#include "isolation/python_project.hpp"
#include "plugins/plugin_table.hpp"
#include "wire/services.hpp"

namespace sluice::core {
namespace {

/// A service that cannot cross still serves the plugin itself. That will do if no other plugin uses it. Some use a
/// service without having declared that, so only an operator can know.
bool may_keep_to_itself(const std::string& service, const Offer& offer, IsolatedBy by, const Catalog& others) {
  const auto needs_it = [&](const Pin& other) {
    return other->plugin != offer.plugin && is_one_of(service, other->needs);
  };
  return by == IsolatedBy::an_operator && !lower(service).starts_with("sluice.") &&
         std::ranges::none_of(others.plugins, needs_it);
}

}  // namespace

std::string obstacle_to_isolation(const Offer& offer, const std::vector<std::string>& services, IsolatedBy by,
                                  const Catalog& others) {
  const PluginNeeds& needs = offer.asks_for;
  if (const auto said = std::ranges::find(needs.rights, SLUICE_RIGHT_HOST_PROCESS, &Right::kind);
      said != needs.rights.end()) {
    return said->what.empty() ? "it says so" : said->what;
  }
  if (needs.secrets || needs.other_settings) {
    return needs.secrets ? "it reads the site's secrets" : "it reads the settings of other plugins";
  }
  for (const std::string& storage : needs.storage) {
    const auto is_its_name = [&](const Pin& other) { return other->plugin == storage; };
    if (storage != offer.plugin && (is_shipped(storage) || std::ranges::any_of(others.plugins, is_its_name))) {
      return fmt::format("it uses the state and the queues of plugin {}", storage);
    }
  }
  for (const std::string& service : offer.needs) {
    if (!wire::sort_of_service(service)) {
      return fmt::format("it needs the service {}, which cannot be used from another process", service);
    }
  }
  for (const std::string& service : services) {
    if (!wire::sort_of_service(service) && !may_keep_to_itself(service, offer, by, others)) {
      return fmt::format("other plugins could not use its service {} from another process", service);
    }
  }
  return "";
}

std::string obstacle_to_isolation(const Offer& offer, IsolatedBy by, const Catalog& others) {
  std::vector<std::string> services;
  std::ranges::transform(offer.services, std::back_inserter(services), &Service::name);
  return obstacle_to_isolation(offer, services, by, others);
}

bool is_python_plugin(const std::filesystem::path& file) { return is_python_archive(open_file(file, O_RDONLY).get()); }

std::string name_in_isolation(Engine& engine, const std::filesystem::path& library) {
  IsolatedPlugin plugin(engine, nullptr, "", false);
  plugin.load(library);
  return plugin.name();
}

}  // namespace sluice::core
