// What the source files of these names offer the plugin, and each other.
#pragma once

#include <sluice/plugin.hpp>

#include "data_source.hpp"
#include "rows_xml.hpp"

namespace database {

/// The one table that the run's last query has read, if it was of one.
inline constexpr std::string_view table_note = "database/table";

void add_commands(sluice::Plugin& plugin);
void add_polled_query(sluice::Plugin& plugin);
void add_reading(sluice::Plugin& plugin);
void add_rows_format(sluice::Plugin& plugin);
void add_sql_step(sluice::Plugin& plugin);
void add_writing(sluice::Plugin& plugin);

/// Makes the query's result the run's body, as a <resultset>, and returns the number of rows.
std::uint64_t read_result(sluice::Run& run, const DataSource& source, const Statement& query, Row values,
                          Document document = Document::rows);

}  // namespace database
