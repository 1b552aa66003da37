// SQLite, with statements that are prepared once and errors that throw.
#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <sluice/error.hpp>
#include <string>
#include <unordered_map>

struct sqlite3;
struct sqlite3_stmt;

namespace sluice::core {

class DatabaseError : public Error {
 public:
  DatabaseError(int code, const std::string& message) : Error(ErrorKind::unavailable, message), code_(code) {}

  bool damaged() const;
  /// There was no room to write. Unlike after a failed sync, the transaction is then surely not on the disk.
  bool full() const;

 private:
  int code_;
};

struct Blob {
  std::string_view bytes;
};

/// The result of one statement. Text that was bound must outlive it.
class Rows {
 public:
  explicit Rows(sqlite3_stmt* statement) : statement_(statement) {}

  bool next();
  std::int64_t integer(int column) const;
  /// Of text or a blob; empty for NULL.
  std::string text(int column) const;

 private:
  friend class Database;

  struct Reset {
    void operator()(sqlite3_stmt* statement) const;
  };

  void bind_integer(int place, std::int64_t value);
  void bind(int place, std::integral auto value) { bind_integer(place, static_cast<std::int64_t>(value)); }
  void bind(int place, std::string_view text);
  void bind(int place, Blob blob);

  std::unique_ptr<sqlite3_stmt, Reset> statement_;
};

/// One connection, for one thread at a time.
class Database {
 public:
  explicit Database(const std::string& path);

  /// `sql` is a literal: its address finds the prepared statement.
  template <class... Values>
  Rows query(const char* sql, const Values&... values) {
    Rows rows(prepare(sql));
    [[maybe_unused]] int place = 0;
    (rows.bind(++place, values), ...);
    return rows;
  }

  /// Returns how many rows changed.
  template <class... Values>
  std::int64_t execute(const char* sql, const Values&... values) {
    query(sql, values...).next();
    return changes();
  }

  /// The first column of the first row, or 0.
  template <class... Values>
  std::int64_t integer(const char* sql, const Values&... values) {
    Rows rows = query(sql, values...);
    return rows.next() ? rows.integer(0) : 0;
  }

  void run_script(const std::string& sql);
  std::int64_t last_id() const;
  /// Grows whenever a row changes.
  std::int64_t version() const;
  /// Does nothing outside a transaction.
  void roll_back();
  sqlite3* handle() const { return connection_.get(); }

 private:
  struct Close {
    void operator()(sqlite3* connection) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  sqlite3_stmt* prepare(const char* sql);
  std::int64_t changes() const;

  std::unique_ptr<sqlite3, Close> connection_;
  std::unordered_map<const char*, std::unique_ptr<sqlite3_stmt, Close>> statements_;
};

}  // namespace sluice::core
