// Whether a plugin runs in the host's process or in one of its own, and what keeps it from the latter.
#pragma once

#include <filesystem>

#include "registry/catalog.hpp"
#include "store/plugin_table.hpp"

namespace sluice::core {

struct Engine;

using IsolatedBy = PluginRecord::IsolatedBy;

struct Placement {
  IsolatedBy isolated_by = IsolatedBy::nobody;
  std::string name{};  ///< Empty if it is not known yet.
};

/// It ends the sentence "it cannot be isolated, because ...", and is empty if nothing stands in the way. `services` are
/// all that the plugin provides. The host takes no risk that an operator may take.
std::string obstacle_to_isolation(const Offer& offer, const std::vector<std::string>& services, IsolatedBy by,
                                  const Catalog& others);

/// The same for one that is loaded in the host's process.
std::string obstacle_to_isolation(const Offer& offer, IsolatedBy by, const Catalog& others);

bool is_python_plugin(const std::filesystem::path& file);

/// Loads a library in a process that has no rights, and gives the name that it goes by.
std::string name_in_isolation(Engine& engine, const std::filesystem::path& library);

}  // namespace sluice::core
