#include <sluice/rights.hpp>
#include <sluice/settings.hpp>

#include "components.hpp"

SLUICE_PLUGIN(plugin) {
  sluice::need_no_rights(plugin);
  sluice::declare_no_settings(plugin);
  archives::add_pack(plugin);
  archives::add_unpack(plugin);
}
