#include <sluice/extensions/steps.h>

#include <sluice/rights.hpp>
#include <sluice/services/format_provider.hpp>
#include <sluice/settings.hpp>

#include "formats.hpp"
#include "steps.hpp"

SLUICE_PLUGIN(plugin) {
  sluice::need_no_rights(plugin);
  using namespace sluice::records;
  sluice::declare_no_settings(plugin);
  plugin.need_extension(SLUICE_STEPS);
  add_for_each(plugin);
  add_convert(plugin);
  sluice::provide_format<JsonFormat>(plugin);
  sluice::provide_format<JsonLinesFormat>(plugin);
  sluice::provide_format<TextFormat>(plugin);
  sluice::provide_format<CsvFormat>(plugin);
  sluice::provide_format<XmlFormat>(plugin);
}
