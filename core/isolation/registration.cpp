// Passes what an isolated plugin declares on to the host's registrar, with proxies for its functions.
#include "flow/check_scope.hpp"
#include "isolation/isolated_plugin.hpp"
#include "wire/services.hpp"

namespace sluice::core {
namespace {

using wire::Here;

constexpr std::size_t most_parts = 10'000;

IsolatedPlugin& plugin_of(Here here) { return static_cast<HostLine*>(here.line)->life.plugin; }
sluice_registrar* registrar_of(Here here) { return static_cast<HostLine*>(here.line)->registrar; }

std::uint32_t next_number(std::size_t count) {
  if (count >= most_parts) {
    throw invalid("it declares more than " + std::to_string(most_parts) + " things of one sort");
  }
  return static_cast<std::uint32_t>(count);
}

sluice_declaration add_declaration(Here here, const sluice_declaration& given, bool has_gives_of = false) {
  auto& all = plugin_of(here).proxies.declarations;
  return far_declaration(all.emplace_back(FarDeclaration{plugin_of(here), next_number(all.size())}), given,
                         has_gives_of);
}

sluice_status add_activity(Here here, const sluice_declaration* given, bool has_gives_of, sluice_error* error) {
  return abi::guard(error, [&] {
    const sluice_declaration declaration = add_declaration(here, *given, has_gives_of);
    const sluice_activity table = far_activity(declaration);
    abi::call(registrar_of(here)->api->add_activity, registrar_of(here), &table);
  });
}

sluice_status add_adapter(Here here, const sluice_declaration* given, std::uint32_t flags, wire::Presence functions,
                          sluice_error* error) {
  return abi::guard(error, [&] {
    const sluice_declaration declaration = add_declaration(here, *given);
    const sluice_adapter table = far_adapter(declaration, flags, functions);
    abi::call(registrar_of(here)->api->add_adapter, registrar_of(here), &table);
  });
}

sluice_status add_command(Here here, const sluice_declaration* given, sluice_error* error) {
  return abi::guard(error, [&] {
    const sluice_declaration declaration = add_declaration(here, *given);
    const sluice_command table = far_command(declaration);
    abi::call(registrar_of(here)->api->add_command, registrar_of(here), &table);
  });
}

sluice_status add_settings(Here here, wire::Maybe<const sluice_declaration*> given, sluice_error* error) {
  return abi::guard(error, [&] {
    const IsolatedPlugin& plugin = plugin_of(here);
    const auto declaration =
        given.pointer != nullptr ? std::optional(add_declaration(here, *given.pointer)) : std::nullopt;
    abi::call(plugin.extension<sluice_settings_api>(SLUICE_SETTINGS).declare, plugin.host(),
              declaration ? &*declaration : nullptr);
  });
}

sluice_status add_resource(Here here, sluice_str name, std::uint32_t format, std::uint32_t oldest_format,
                           wire::Presence functions, sluice_error* error) {
  return abi::guard(error, [&] {
    auto& all = plugin_of(here).proxies.resources;
    sluice_resource table =
        far_resource(all.emplace_back(FarResource{plugin_of(here), next_number(all.size()), functions}));
    table.name = name;
    table.format = format;
    table.oldest_format = oldest_format;
    abi::call(registrar_of(here)->api->add_resource, registrar_of(here), &table);
  });
}

/// One that cannot cross is not registered, and serves only the plugin itself.
// NOLINTNEXTLINE(performance-unnecessary-value-param): the table has it so.
sluice_status add_service(Here here, sluice_str name, wire::ServiceShape shape, sluice_error* error) {
  return abi::guard(error, [&] {
    IsolatedPlugin& plugin = plugin_of(here);
    const std::uint32_t number = next_number(plugin.proxies.services.size());
    auto& table = plugin.proxies.services.emplace_back();
    plugin.proxies.service_names.emplace_back(abi::view(name));
    if (wire::sort_of_service(abi::view(name))) {
      table = wire::far_service(abi::view(name), shape, number, [&plugin](const auto& use) {
        use(Visit(plugin.life(CheckScope::current() != nullptr), Patience::while_heard).line());
      });
      abi::call(registrar_of(here)->api->add_service, registrar_of(here), name, table.get());
    }
  });
}

sluice_status need_service(Here here, sluice_str name, sluice_error* error) {
  return registrar_of(here)->api->need_service(registrar_of(here), name, error);
}

}  // namespace

const wire::Registration registration{
    .add_activity = add_activity,
    .add_adapter = add_adapter,
    .add_command = add_command,
    .add_settings = add_settings,
    .add_resource = add_resource,
    .add_service = add_service,
    .need_service = need_service,
};

}  // namespace sluice::core
