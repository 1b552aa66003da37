#include <sluice/rights.hpp>

#include "components.hpp"
#include "data_source.hpp"
#include "transaction.hpp"

SLUICE_PLUGIN(plugin) {
  sluice::need_host_process(plugin, "its drivers use files and local sockets that no parameter names");
  database::declare_sources(plugin);
  plugin.add<database::Transaction>();
  database::add_commands(plugin);
  database::add_polled_query(plugin);
  database::add_reading(plugin);
  database::add_rows_format(plugin);
  database::add_sql_step(plugin);
  database::add_writing(plugin);
}
