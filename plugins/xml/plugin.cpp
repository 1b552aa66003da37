#include <sluice/rights.hpp>
#include <sluice/settings.hpp>

#include "components.hpp"
#include "xpath_headers.hpp"

SLUICE_PLUGIN(plugin) {
  sluice::need_host_process(plugin, "stylesheets and schemas include files that no parameter names");
  sluice::declare_no_settings(plugin);
  plugin.add<sluice::xml::XPathHeaders>();
  sluice::xml::add_search_and_replace(plugin);
  sluice::xml::add_validate_transform(plugin);
}
