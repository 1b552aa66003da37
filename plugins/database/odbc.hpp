// Any database through unixODBC. Every value but a binary one passes as text, so that it is the driver and the database
// that convert it.
#pragma once

#include <sql.h>
#include <sqlext.h>

#include <array>

#include "connection.hpp"

namespace database {

struct FreeHandle {
  SQLSMALLINT type = 0;

  void operator()(SQLHANDLE handle) const;
};

using Handle = std::unique_ptr<void, FreeHandle>;

/// A connection that has been made, before anybody knows to what kind of database.
struct OdbcLink {
  Handle environment{};
  Handle connection{};
};

class Odbc : public Connection {
 public:
  Odbc(sluice::Host& host, const DataSource& source, OdbcLink link, Dialect dialect);

  void begin(Access access) override;
  void commit() override;
  void rollback() override;
  void execute(const Statement& statement, Row values, std::string_view label) override;
  void check_constraints() override;
  ColumnNames query(const Statement& statement, Row values, Access access, const RowSink& sink) override;
  std::vector<TableColumn> columns_of(const std::string& table) override;
  bool has_savepoints() const override { return savepoints_; }

 protected:
  /// What an error means for the input. `number` is the database's own.
  virtual sluice::ErrorKind kind_of(std::string_view state, int number) const;

  /// For a driver that knows only UTF-16, to which unixODBC would give each byte of a statement as a letter.
  bool wide_ = false;

 private:
  struct Field {
    SQLUSMALLINT number = 0;
    std::string name{};
    SQLSMALLINT type = 0;
    SQLSMALLINT scale = 0;
    std::string value{};
  };

  /// False if there is no more data.
  bool check(SQLRETURN code, const Handle& handle, std::string_view label) const;
  bool is_dead() const;
  bool accepts(std::initializer_list<std::string> texts);
  Handle new_statement() const;
  void bind(const Handle& query, Row values, std::string_view label);
  /// False if the statement has found no row to change. There is then nothing to fetch, unless a further result
  /// follows.
  bool start(const Handle& query, const Statement& statement, Row values, std::string_view label);
  /// Goes through every result, and gives the rows to the sink, if there is one. Returns the columns of the first.
  ColumnNames finish(const Handle& query, const RowSink& sink, std::string_view label);
  std::vector<Field> describe(const Handle& query, std::string_view label) const;
  Column read(const Handle& query, Field& field);

  OdbcLink link_;
  bool savepoints_ = false;
  bool deferral_ = false;
  std::vector<std::string> copies_;  // The values that are bound to the last statement, and their lengths.
  std::vector<SQLLEN> lengths_;
  std::array<char, 16'384> piece_{};
};

std::unique_ptr<Connection> connect_mysql(sluice::Host& host, const DataSource& source, OdbcLink link);

}  // namespace database
