// The tables that the host registers in an isolated plugin's name. Their functions call those in its process.
//
// The host's plan outlasts a process. So an instance keeps its values, and is made again in each life that it meets. A
// transaction cannot be: what it has staged is gone, and its batch is rolled back.
#pragma once

#include <sluice/extensions/metrics.h>

#include <deque>

#include "registry/values.hpp"
#include "wire/own_tables.hpp"

namespace sluice::core {

class HostLine;
class IsolatedPlugin;

/// The `self` of an activity, an adapter, a command or the settings.
struct FarDeclaration {
  IsolatedPlugin& plugin;
  std::uint32_t number;
  wire::Presence functions = 0;  ///< Of an adapter.
  std::optional<Declaration> declaration{};
};

struct FarResource {
  IsolatedPlugin& plugin;
  std::uint32_t number;
  wire::Presence functions;
};

/// They change only while the plugin declares itself.
struct Proxies {
  std::deque<FarDeclaration> declarations;
  std::deque<FarResource> resources;
  std::vector<std::shared_ptr<const void>> services;  ///< Null for one that cannot cross.
  std::vector<std::string> service_names;
};

// instance_proxies.cpp

/// The plugin's declaration, with the host's functions.
sluice_declaration far_declaration(FarDeclaration& far, const sluice_declaration& given, bool has_gives_of);
sluice_activity far_activity(const sluice_declaration& declaration);
sluice_adapter far_adapter(const sluice_declaration& declaration, std::uint32_t flags, wire::Presence functions);
sluice_command far_command(const sluice_declaration& declaration);
/// Gives up the host's side of an instance that has just been made, and gives the plugin's.
void* unwrap_instance(void* instance);
/// A table that asks the plugin for its metrics, if it has any.
sluice_metrics far_metrics(IsolatedPlugin& plugin);

// resource_proxies.cpp

/// Without its name and formats.
sluice_resource far_resource(FarResource& far);
/// Gives the plugin's side of a transaction that a run has joined on this line. Null if it belongs to an earlier life,
/// and has lost work there.
std::optional<void*> unwrap_transaction(void* transaction, HostLine& line);

}  // namespace sluice::core
