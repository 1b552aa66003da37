// Steps that remember earlier input, and those that end a flow.
#include <sluice/extensions/later.h>
#include <sluice/extensions/storage.h>

#include <sluice/rights.hpp>
#include <sluice/settings.hpp>

#include "components.hpp"

SLUICE_PLUGIN(plugin) {
  sluice::need_no_rights(plugin);
  sluice::declare_no_settings(plugin);
  for (const char* extension : {SLUICE_LATER, SLUICE_STEPS, SLUICE_STORAGE, SLUICE_TASKS}) {
    plugin.need_extension(extension);
  }
  batch::add_batch(plugin);
  batch::add_endings(plugin);
  batch::add_keep(plugin);
  batch::add_resend(plugin);
  batch::add_unique(plugin);
}
