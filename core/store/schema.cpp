#include "store/schema.hpp"

#include "store/store.hpp"

namespace sluice::core {
namespace {

constexpr const char* schema = R"(
  CREATE TABLE queues(name TEXT PRIMARY KEY, depth INTEGER, bytes INTEGER, sum INTEGER) WITHOUT ROWID;
  CREATE TABLE messages(place INTEGER PRIMARY KEY, queue TEXT, id TEXT, kind INTEGER, created INTEGER, expires INTEGER,
                        deadline INTEGER, turn INTEGER, standing INTEGER,
                        size INTEGER, file TEXT, start INTEGER, headers BLOB, body BLOB, sum INTEGER);
  CREATE INDEX messages_by_queue ON messages(queue);
  CREATE INDEX messages_by_file ON messages(file) WHERE file <> '';
  CREATE INDEX messages_out_of_turn ON messages(turn) WHERE standing <> 0;
  CREATE INDEX messages_dead ON messages(queue) WHERE standing = 1;
  CREATE TABLE seen(queue TEXT, id TEXT, until INTEGER, sum INTEGER, PRIMARY KEY(queue, id)) WITHOUT ROWID;
  CREATE INDEX seen_by_time ON seen(until);
  CREATE TABLE state(key TEXT PRIMARY KEY, value BLOB, sum INTEGER) WITHOUT ROWID;
  CREATE TABLE intents(id INTEGER PRIMARY KEY, parked INTEGER, resource TEXT, format INTEGER, endpoint TEXT,
                       target TEXT, staged TEXT, summary TEXT, data BLOB, turn INTEGER, not_before INTEGER,
                       sum INTEGER);
  CREATE TABLE undecided(id INTEGER PRIMARY KEY AUTOINCREMENT, time INTEGER, source TEXT, resource TEXT, endpoint TEXT,
                         ticket BLOB, keys BLOB, effects BLOB, ticket_format INTEGER, effects_format INTEGER,
                         sum INTEGER);
  CREATE TABLE staging(resource TEXT, endpoint TEXT, place TEXT, prefix TEXT, sum INTEGER,
                       PRIMARY KEY(resource, endpoint, place, prefix)) WITHOUT ROWID;
  CREATE TABLE attempts(input TEXT PRIMARY KEY, version BLOB, failures INTEGER, crashes INTEGER, halted INTEGER,
                        given_up INTEGER, blamed TEXT, source TEXT, turn INTEGER, standing INTEGER,
                        sum INTEGER) WITHOUT ROWID;
  CREATE INDEX attempts_by_turn ON attempts(turn) WHERE turn <> 0;
  CREATE TABLE errors(number INTEGER PRIMARY KEY AUTOINCREMENT,
                      place INTEGER, queue TEXT, id TEXT, kind INTEGER, created INTEGER, expires INTEGER,
                      deadline INTEGER, turn INTEGER, standing INTEGER,
                      size INTEGER, file TEXT, start INTEGER, headers BLOB, body BLOB, damage INTEGER,
                      time INTEGER, source TEXT, name TEXT, flow TEXT, step TEXT, reason TEXT, held TEXT,
                      intent INTEGER, expired INTEGER, sum INTEGER);
  CREATE INDEX errors_by_file ON errors(file) WHERE file <> '';
  CREATE INDEX errors_by_input ON errors(held) WHERE held <> '';
  CREATE INDEX errors_by_turn ON errors(turn) WHERE turn <> 0;
  CREATE INDEX errors_damaged ON errors(damage) WHERE damage <> 0;
  CREATE TABLE deliveries(number INTEGER PRIMARY KEY, target INTEGER, turn INTEGER, sum INTEGER);
  CREATE UNIQUE INDEX deliveries_by_target ON deliveries(target);
  CREATE TABLE history(number INTEGER PRIMARY KEY, time INTEGER, microseconds INTEGER, source TEXT, name TEXT,
                       transaction_id TEXT, flows TEXT, outcome TEXT, detail TEXT, timings TEXT, sum INTEGER);
  CREATE TABLE configs(version INTEGER PRIMARY KEY, time INTEGER, text BLOB, sum INTEGER);
  CREATE TABLE flows(path TEXT PRIMARY KEY, text BLOB, sum INTEGER) WITHOUT ROWID;
  CREATE TABLE paused_flows(name TEXT PRIMARY KEY, sum INTEGER) WITHOUT ROWID;
  CREATE TABLE plugins(name TEXT PRIMARY KEY, version TEXT, file TEXT, previous TEXT, wanted INTEGER, resources BLOB,
                       last_crash TEXT, crashes INTEGER, isolated_by INTEGER, why_isolated TEXT,
                       sum INTEGER) WITHOUT ROWID;
)";

using enum Table::Key;
constexpr bool large = true;
constexpr Table all_tables[] = {
    {"queues", own},
    {"messages", place, large},
    {"seen", own, large},
    {"state", own},
    {"intents", assigned},
    {"undecided", assigned},
    {"staging", own},
    {"attempts", own},
    {"errors", assigned, large},
    {"deliveries", assigned, large},
    {"history", assigned, large},
    {"configs", assigned},
    {"flows", own},
    {"paused_flows", own},
    {"plugins", own},
};

}  // namespace

std::span<const Table> tables() { return all_tables; }

void choose_file_layout(Database& database) {
  // A large page holds a dozen small messages. With `auto_vacuum` SQLite notes what points to each page, and can so
  // move a few at a time to shorten the file.
  database.run_script("PRAGMA page_size = " + std::to_string(page_size) + "; PRAGMA auto_vacuum = INCREMENTAL");
}

void create_tables(Database& database) {
  database.run_script(schema + ("PRAGMA user_version = " + std::to_string(Store::format)));
}

}  // namespace sluice::core
