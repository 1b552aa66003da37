// The table `plugins`: those that an operator has installed, updated, stopped or removed, and those that have crashed.
#pragma once

#include <vector>

#include "store/database.hpp"

namespace sluice::core {

struct PluginRecord {
  /// Stands for the library that is installed with the host.
  static constexpr std::string_view shipped = "shipped";
  enum class Wanted { active, stopped, uninstalled };
  /// Who has had it run in a process of its own. The host does so after the plugin has crashed or hung it.
  enum class IsolatedBy { nobody, an_operator, the_host };

  std::string name;
  std::string version{};
  std::string file{shipped};  ///< A name in var/plugins.
  std::string previous{};     ///< The file that a rollback returns to, or empty.
  Wanted wanted = Wanted::active;
  std::vector<std::string> resources{};  ///< Kept so that its intents are known while it is not loaded.
  std::string last_crash{};
  int crashes = 0;  ///< A score: see PluginAdmin::note_crash.
  IsolatedBy isolated_by = IsolatedBy::nobody;
  std::string why_isolated{};  ///< What it did to the host.
};

std::vector<PluginRecord> stored_plugins(Database& database);
void store_plugin(Database& database, const PluginRecord& record);
void remove_plugin(Database& database, const std::string& name);

}  // namespace sluice::core
