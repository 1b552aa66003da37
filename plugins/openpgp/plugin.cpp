#include <sluice/rights.hpp>
#include <sluice/settings.hpp>

#include "components.hpp"

SLUICE_PLUGIN(plugin) {
  sluice::need_host_process(plugin, "it reads the site's private keys");
  sluice::declare_no_settings(plugin);
  openpgp::add_opening(plugin);
  openpgp::add_sealing(plugin);
}
