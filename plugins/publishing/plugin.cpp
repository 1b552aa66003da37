#include <libxml/parser.h>

#include "components.hpp"

SLUICE_PLUGIN(plugin) {
  xmlInitParser();
  publishing::add_agent(plugin);
  publishing::add_commands(plugin);
  publishing::add_http_call(plugin);
}
