#include "store/plugin_table.hpp"

#include <sluice/record_codec.hpp>

namespace sluice::core {

std::vector<PluginRecord> stored_plugins(Database& database) {
  std::vector<PluginRecord> records;
  for (Rows rows = database.query("SELECT * FROM plugins"); rows.next();) {
    PluginRecord& record = records.emplace_back(PluginRecord{.name = rows.text(0),
                                                             .version = rows.text(1),
                                                             .file = rows.text(2),
                                                             .previous = rows.text(3),
                                                             .wanted = PluginRecord::Wanted(rows.integer(4)),
                                                             .last_crash = rows.text(6),
                                                             .crashes = static_cast<int>(rows.integer(7))});
    record.resources = decode_list(rows.text(5));
    record.isolated_by = PluginRecord::IsolatedBy(rows.integer(8));
    record.why_isolated = rows.text(9);
  }
  return records;
}

void store_plugin(Database& database, const PluginRecord& record) {
  const std::string resources = encode_list(record.resources);
  database.insert("REPLACE INTO plugins VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", record.name, record.version,
                  record.file, record.previous, static_cast<int>(record.wanted), Blob{resources}, record.last_crash,
                  record.crashes, static_cast<int>(record.isolated_by), record.why_isolated);
}

void remove_plugin(Database& database, const std::string& name) {
  database.execute("DELETE FROM plugins WHERE name = ?", name);
}

}  // namespace sluice::core
