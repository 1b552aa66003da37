#include "store/intent_table.hpp"

namespace sluice::core {
namespace {

std::vector<Intent> intents_where(Database& database, bool parked) {
  std::vector<Intent> intents;
  Rows rows = database.query(
      "SELECT id, resource, format, endpoint, target, staged, summary, data FROM intents WHERE parked = ? ORDER BY id",
      parked);
  while (rows.next()) {
    intents.push_back({rows.integer(0), rows.text(1), static_cast<std::uint32_t>(rows.integer(2)), rows.text(3),
                       rows.text(4), rows.text(5), rows.text(6), rows.text(7)});
  }
  return intents;
}

}  // namespace

sluice_intent Intent::to_abi() const {
  using abi::str;
  return {sizeof(sluice_intent), format, str(endpoint), str(target), str(staged), str(summary), str(data)};
}

void add_intent(Database& database, Intent& intent) {
  database.execute("INSERT INTO intents VALUES (NULL, 0, ?, ?, ?, ?, ?, ?, ?)", intent.resource, intent.format,
                   intent.endpoint, intent.target, intent.staged, intent.summary, Blob{intent.data});
  intent.id = database.last_id();
}

void remove_intent(Database& database, std::int64_t id) { database.execute("DELETE FROM intents WHERE id = ?", id); }

void park_intent(Database& database, std::int64_t id) {
  database.execute("UPDATE intents SET parked = 1 WHERE id = ?", id);
}

std::vector<Intent> open_intents(Database& database) { return intents_where(database, false); }

std::vector<Intent> parked_intents(Database& database) { return intents_where(database, true); }

void add_staging(Database& database, const StagingPlace& staging) {
  database.execute("REPLACE INTO staging VALUES (?, ?, ?, ?)", staging.resource, staging.endpoint, staging.place,
                   staging.prefix);
}

void remove_staging(Database& database, const StagingPlace& staging) {
  database.execute("DELETE FROM staging WHERE resource = ? AND endpoint = ? AND place = ? AND prefix = ?",
                   staging.resource, staging.endpoint, staging.place, staging.prefix);
}

std::vector<StagingPlace> staging_places(Database& database) {
  std::vector<StagingPlace> places;
  for (Rows rows = database.query("SELECT resource, endpoint, place, prefix FROM staging"); rows.next();) {
    places.push_back({rows.text(0), rows.text(1), rows.text(2), rows.text(3)});
  }
  return places;
}

std::vector<std::string> spared_names(Database& database, const StagingPlace& staging) {
  std::vector<std::string> names;
  for (Rows rows = database.query("SELECT staged FROM intents WHERE instr(staged, ?) = 1", staging.prefix);
       rows.next();) {
    names.push_back(rows.text(0));
  }
  return names;
}

}  // namespace sluice::core
