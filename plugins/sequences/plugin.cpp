#include <sluice/settings.hpp>

#include "commands.hpp"

SLUICE_PLUGIN(plugin) {
  sluice::declare_no_settings(plugin);
  // The commands serve the adapters of all transports, which therefore need not see each other's settings.
  sluice::need_other_settings(plugin);
  sluice::need_storage(plugin, "transfer");
  plugin.add<sluice::sequences::ShowSequence>();
  plugin.add<sluice::sequences::ListSequences>();
  plugin.add<sluice::sequences::SetSequence>();
}
