#include "store/error_table.hpp"

namespace sluice::core {

#define SLUICE_ERROR_COLUMNS SLUICE_MESSAGE_COLUMNS ", time, source, name, flow, step, reason, held, intent, number"

void add_parked(Database& database, const Parked& parked) {
  const auto number = parked.held.empty()
                          ? parked.number
                          : database.integer("SELECT number FROM errors WHERE held = ? AND held <> ''", parked.held);
  write_message(database,
                "REPLACE INTO errors(" SLUICE_ERROR_COLUMNS
                ") VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,nullif(?, 0))",
                parked.message, parked.time, parked.source, parked.name, parked.flow, parked.step, parked.reason,
                parked.held, parked.intent, number);
}

std::optional<Parked> parked_from(Database& database, std::int64_t number) {
  Rows row = database.query("SELECT " SLUICE_ERROR_COLUMNS " FROM errors WHERE number >= ? ORDER BY number", number);
  if (!row.next()) {
    return std::nullopt;
  }
  return Parked{.number = row.integer(19),
                .time = row.integer(11),
                .source = row.text(12),
                .name = row.text(13),
                .flow = row.text(14),
                .step = row.text(15),
                .reason = row.text(16),
                .held = row.text(17),
                .intent = row.integer(18),
                .message = read_message(row)};
}

void remove_parked(Database& database, std::int64_t number) {
  database.execute("DELETE FROM errors WHERE number = ?", number);
}

void remove_held(Database& database, std::string_view input) {
  database.execute("DELETE FROM errors WHERE held = ? AND held <> ''", input);
}

std::int64_t count_parked(Database& database) { return database.integer("SELECT count(*) FROM errors"); }

}  // namespace sluice::core
