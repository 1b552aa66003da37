#include <sluice/settings.hpp>

#include "components.hpp"

SLUICE_PLUGIN(plugin) {
  sluice::declare_no_settings(plugin);
  sluice::lua::add_map(plugin);
  sluice::lua::provide_expressions(plugin);
}
