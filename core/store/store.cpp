#include "store/store.hpp"

#include <fmt/format.h>
#include <sqlite3.h>

#include <sluice/posix.hpp>

#include "base/clock.hpp"
#include "store/damage.hpp"

namespace sluice::core {
namespace {

namespace fs = std::filesystem;

// docs/store.md describes these tables. A change to them is a new format, with a migration from this one.
constexpr const char* schema = R"(
  CREATE TABLE queues(name TEXT PRIMARY KEY, depth INTEGER, bytes INTEGER) WITHOUT ROWID;
  CREATE TABLE messages(place INTEGER PRIMARY KEY, queue TEXT, id TEXT, kind INTEGER, created INTEGER, expires INTEGER,
                        size INTEGER, file TEXT, start INTEGER, headers BLOB, body BLOB);
  CREATE INDEX messages_by_queue ON messages(queue);
  CREATE INDEX messages_by_file ON messages(file) WHERE file <> '';
  CREATE TABLE seen(queue TEXT, id TEXT, until INTEGER, PRIMARY KEY(queue, id)) WITHOUT ROWID;
  CREATE INDEX seen_by_time ON seen(until);
  CREATE TABLE state(key TEXT PRIMARY KEY, value BLOB) WITHOUT ROWID;
  CREATE TABLE intents(id INTEGER PRIMARY KEY, parked INTEGER, resource TEXT, format INTEGER, endpoint TEXT,
                       target TEXT, staged TEXT, summary TEXT, data BLOB);
  CREATE TABLE undecided(id INTEGER PRIMARY KEY AUTOINCREMENT, time INTEGER, source TEXT, resource TEXT, endpoint TEXT,
                         ticket BLOB, keys BLOB, effects BLOB);
  CREATE TABLE staging(resource TEXT, endpoint TEXT, place TEXT, prefix TEXT,
                       PRIMARY KEY(resource, endpoint, place, prefix)) WITHOUT ROWID;
  CREATE TABLE attempts(input TEXT PRIMARY KEY, version BLOB, failures INTEGER, crashes INTEGER, halted INTEGER,
                        given_up INTEGER, blamed TEXT) WITHOUT ROWID;
  CREATE TABLE errors(number INTEGER PRIMARY KEY AUTOINCREMENT, time INTEGER, source TEXT, name TEXT, flow TEXT,
                      step TEXT, reason TEXT, held TEXT, intent INTEGER,
                      place INTEGER, queue TEXT, id TEXT, kind INTEGER, created INTEGER, expires INTEGER,
                      size INTEGER, file TEXT, start INTEGER, headers BLOB, body BLOB);
  CREATE INDEX errors_by_file ON errors(file) WHERE file <> '';
  CREATE INDEX errors_by_input ON errors(held) WHERE held <> '';
  CREATE TABLE history(number INTEGER PRIMARY KEY, time INTEGER, microseconds INTEGER, source TEXT, name TEXT,
                       transaction_id TEXT, flows TEXT, outcome TEXT, detail TEXT, timings TEXT);
  CREATE TABLE configs(version INTEGER PRIMARY KEY, time INTEGER, text BLOB);
  CREATE TABLE flows(path TEXT PRIMARY KEY, text BLOB);
  CREATE TABLE paused_flows(name TEXT PRIMARY KEY) WITHOUT ROWID;
  CREATE TABLE plugins(name TEXT PRIMARY KEY, version TEXT, file TEXT, previous TEXT, wanted INTEGER, resources BLOB,
                       last_crash TEXT, crashes INTEGER) WITHOUT ROWID;
)";

constexpr const char* files[] = {"sluice.db", "sluice.db-wal"};
constexpr std::string_view damaged_prefix = "damaged-";

}  // namespace

Store::Store(const fs::path& var) : folder_(var) {
  try {
    open();
  } catch (const DatabaseError& error) {
    if (!error.damaged()) {
      throw;
    }
    set_aside();
    open();
  }
}

void Store::open() {
  const bool on_disk = !folder_.empty();
  // The folder of bodies is made after the tables. If it is there and they are not, they were lost.
  const bool used_before = on_disk && fs::exists(folder_ / "bodies");
  if (std::error_code absent;
      used_before && static_cast<std::intmax_t>(fs::file_size(folder_ / files[0], absent)) <= 0) {
    throw DatabaseError(SQLITE_CORRUPT, "the store is empty");
  }
  // A killed host can leave a commit that is written but not synced. Its intents must not run until it is.
  for (const char* name : files) {
    if (on_disk && fs::exists(folder_ / name)) {
      sync_file(open_file(folder_ / name, O_RDONLY).get(), name);
    }
  }
  Database& database = database_.emplace(on_disk ? (folder_ / files[0]).native() : ":memory:");
  // The home's lock already keeps others out. Without shared memory for them, a full disk cannot raise SIGBUS.
  database.run_script("PRAGMA locking_mode = EXCLUSIVE");
  const auto found = database.integer("PRAGMA user_version");
  if (found > format) {
    // Closing copies the log into the store and deletes it, which is right only for the empty one that opening made.
    const bool left_by_a_kill = fs::exists(folder_ / files[1]) && !fs::is_empty(folder_ / files[1]);
    sqlite3_db_config(database.handle(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, left_by_a_kill ? 1 : 0, nullptr);
    throw failed(fmt::format("{} has format {}, and this version of Sluice reads up to {}; run a later version",
                             (folder_ / files[0]).native(), found, format));
  }
  if (on_disk) {
    check_if_noted(database);
  }
  if (found == 0 && used_before) {
    throw DatabaseError(SQLITE_CORRUPT, "the store has no tables");
  }
  // Large pages hold a dozen small messages each, and the cache holds both the pages that a batch fills and those that
  // it empties. The log is copied back at 8 MiB, which the reserve allows for.
  database.run_script("PRAGMA page_size = 16384; PRAGMA cache_size = -4096; PRAGMA wal_autocheckpoint = 512");
  // Debian's SQLite overwrites what is deleted, which would double the writes of a queue.
  database.run_script(
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = OFF; PRAGMA temp_store = MEMORY");
  if (found == 0) {
    write([](Database& fresh) { fresh.run_script(fmt::format("{} PRAGMA user_version = {}", schema, format)); });
  }
  database.integer("SELECT count(*) FROM queues");
  if (on_disk) {
    sync_folder(folder_);
    create_folder(folder_ / "bodies");
    reserve_.emplace(folder_ / "reserve");
  }
}

void Store::set_aside() {
  const fs::path aside = folder_ / (std::string(damaged_prefix) + format_time(wall_time()));
  create_folder(aside);
  // Before the connection closes, which would delete the log.
  for (const char* name : {files[1], "bodies", "plugins", files[0]}) {
    if (fs::exists(folder_ / name)) {
      fs::rename(folder_ / name, aside / name);
    }
  }
  sync_folder(aside);
  sync_folder(folder_);
  database_.reset();
}

std::vector<std::string> Store::damaged() const {
  std::vector<std::string> found;
  std::error_code in_memory;
  for (const auto& entry : fs::directory_iterator(folder_, in_memory)) {
    if (entry.path().filename().native().starts_with(damaged_prefix)) {
      found.push_back(entry.path());
    }
  }
  return found;
}

void Store::write(const std::function<void(Database&)>& function) {
  const std::scoped_lock lock(mutex_);
  try {
    try_write(function);
  } catch (const DatabaseError& error) {
    if (!error.full() || !reserve_ || !reserve_->release(*database_)) {
      throw;
    }
    try_write(function);
  }
}

void Store::try_write(const std::function<void(Database&)>& function) {
  try {
    database_->execute("BEGIN IMMEDIATE");
    function(*database_);
    if (reserve_) {
      reserve_->guard(*database_);
    }
    commit();
  } catch (...) {
    database_->roll_back();
    throw;
  }
}

void Store::commit() {
  try {
    database_->execute("COMMIT");
  } catch (const DatabaseError& error) {
    if (error.full()) {
      throw;
    }
    // After a failed sync the whole transaction may lie in the log, where recovery would find it. Another commit
    // overwrites its first frame, and so makes the failure final.
    try {
      database_->roll_back();
      database_->run_script(fmt::format("PRAGMA user_version = {}", format));
    } catch (const DatabaseError&) {
      throw InDoubt(error.kind(), error.what());
    }
    throw;
  }
}

}  // namespace sluice::core
