#include <sluice/settings.hpp>

#include "components.hpp"

SLUICE_PLUGIN(plugin) {
  sluice::declare_no_settings(plugin);
  openpgp::add_opening(plugin);
  openpgp::add_sealing(plugin);
}
