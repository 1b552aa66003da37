#include <sluice/rights.hpp>

#include "components.hpp"

SLUICE_PLUGIN(plugin) {
  sluice::need_host_process(plugin, "it uses calls that any plugin may provide");
  publishing::add_agent(plugin);
  publishing::add_commands(plugin);
  publishing::add_http_call(plugin);
}
