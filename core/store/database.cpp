#include "store/database.hpp"

#include <sqlite3.h>

#include "store/damage.hpp"

namespace sluice::core {
namespace {

void check(int code, sqlite3* connection) {
  if (code == SQLITE_CORRUPT) {
    note_damage(connection);
    throw DatabaseError(code, "the store is damaged, and the next start of the host sets it aside");
  }
  if (code != SQLITE_OK && code != SQLITE_ROW && code != SQLITE_DONE) {
    throw DatabaseError(code, std::string("the store failed: ") + sqlite3_errmsg(connection));
  }
}

void check(int code, sqlite3_stmt* statement) { check(code, sqlite3_db_handle(statement)); }

/// SQLite would bind a null pointer as NULL.
const char* data_of(std::string_view bytes) { return bytes.empty() ? "" : bytes.data(); }

}  // namespace

bool DatabaseError::damaged() const { return code_ == SQLITE_CORRUPT || code_ == SQLITE_NOTADB; }

bool DatabaseError::full() const { return code_ == SQLITE_FULL; }

bool Rows::next() {
  const int code = sqlite3_step(statement_.get());
  check(code, statement_.get());
  return code == SQLITE_ROW;
}

std::int64_t Rows::integer(int column) const { return sqlite3_column_int64(statement_.get(), column); }

std::string Rows::text(int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column));
  return {bytes, bytes + sqlite3_column_bytes(statement_.get(), column)};
}

void Rows::Reset::operator()(sqlite3_stmt* statement) const { sqlite3_reset(statement); }

void Rows::bind_integer(int place, std::int64_t value) {
  check(sqlite3_bind_int64(statement_.get(), place, value), statement_.get());
}

void Rows::bind(int place, std::string_view text) {
  check(sqlite3_bind_text64(statement_.get(), place, data_of(text), text.size(), SQLITE_STATIC, SQLITE_UTF8),
        statement_.get());
}

void Rows::bind(int place, Blob blob) {
  check(sqlite3_bind_blob64(statement_.get(), place, data_of(blob.bytes), blob.bytes.size(), SQLITE_STATIC),
        statement_.get());
}

Database::Database(const std::string& path) {
  // Counting its memory costs SQLite a lock for each allocation. After its first use, it refuses this and goes on.
  sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  sqlite3* opened = nullptr;
  const int code =
      sqlite3_open_v2(path.c_str(), &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(opened);
  check(code, opened);
}

void Database::run_script(const std::string& sql) {
  check(sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr), connection_.get());
}

std::int64_t Database::last_id() const { return sqlite3_last_insert_rowid(connection_.get()); }

std::int64_t Database::version() const { return sqlite3_total_changes64(connection_.get()); }

void Database::roll_back() {
  if (sqlite3_get_autocommit(connection_.get()) == 0) {
    execute("ROLLBACK");
  }
}

void Database::Close::operator()(sqlite3* connection) const { sqlite3_close(connection); }

void Database::Close::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

sqlite3_stmt* Database::prepare(const char* sql) {
  auto& statement = statements_[sql];
  if (!statement) {
    sqlite3_stmt* prepared = nullptr;
    check(sqlite3_prepare_v3(connection_.get(), sql, -1, SQLITE_PREPARE_PERSISTENT, &prepared, nullptr),
          connection_.get());
    statement.reset(prepared);
  }
  return statement.get();
}

std::int64_t Database::changes() const { return sqlite3_changes64(connection_.get()); }

}  // namespace sluice::core
