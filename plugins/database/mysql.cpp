// What MariaDB and MySQL need beyond plain ODBC. Their drivers pass on no warning, and few standard codes.
#include <fmt/format.h>

#include <array>
#include <set>
#include <sluice/bytes.hpp>
#include <sluice/payload/charset.hpp>

#include "odbc.hpp"

namespace database {
namespace {

using sluice::ErrorKind;

bool among(int number, std::initializer_list<int> numbers) { return std::ranges::count(numbers, number) > 0; }

/// NULL where none may be, out of range, cut short, or not of the column's type or character set. These are errors in a
/// strict SQL mode.
bool tells_of_changed_value(int number) { return among(number, {1048, 1264, 1265, 1300, 1366, 1406}); }

constexpr int no_savepoints = 1178;
constexpr int within_xa = 1399;

bool is_utf8(std::string_view text) {
  try {
    sluice::payload::Converter(sluice::payload::utf8, "UTF-16", "")(text);
    return true;
  } catch (const sluice::Error&) {
    return false;
  }
}

/// Writes 'bytes' as X'6279746573'.
std::string in_hex(std::string_view literal, bool escapes) {
  constexpr std::string_view letters = "0bnrtZ";
  constexpr std::string_view meanings{"\0\b\n\r\t\x1a", 6};
  std::string hex = " X'";
  for (std::size_t place = 1; place + 1 < literal.size(); ++place) {
    char byte = literal[place];
    if (byte == '\'') {
      ++place;
    } else if (byte == '\\' && escapes && literal[place + 1] != '%' && literal[place + 1] != '_') {
      byte = literal[++place];
      const auto letter = letters.find(byte);
      byte = letter != std::string_view::npos ? meanings[letter] : byte;
    }
    fmt::format_to(std::back_inserter(hex), "{:02x}", static_cast<unsigned char>(byte));
  }
  return hex + '\'';
}

class MySql final : public Odbc {
 public:
  MySql(sluice::Host& host, const DataSource& source, OdbcLink link)
      : Odbc(host, source, std::move(link), Dialect::mysql) {
    // A lock is given up first, which has the input wait. MySQL has a time limit for queries only.
    const auto seconds = source.timeout_seconds;
    const bool mariadb = value_of("SELECT @@version LIKE '%MariaDB%'") == "1";
    run(fmt::format(
        "SET character_set_client = utf8mb4, character_set_results = utf8mb4, character_set_connection = utf8mb4, "
        "innodb_lock_wait_timeout = {0}, lock_wait_timeout = {0}, {1} = {2}",
        std::max(seconds / 2, 1U), mariadb ? "max_statement_time" : "max_execution_time",
        mariadb ? std::max(seconds, 2U) : std::max(seconds, 2U) * 1000));
    // MariaDB would keep only 64 warnings, and an INSERT IGNORE gives one for each duplicate.
    if (mariadb) {
      run("SET max_error_count = 65535");
    }
    wide_ = value_of("SELECT HEX('\xc3\xa9')") != "C3A9";
    if (value_of("SELECT FIND_IN_SET('NO_BACKSLASH_ESCAPES', @@sql_mode)") != "0") {
      traits_.dialect = Dialect::mysql_without_escapes;
    }
    Odbc::rollback();
  }

  // Set for the session, it holds even against a statement that ends the transaction.
  void begin(Access access) override {
    run(access == Access::read ? "SET SESSION TRANSACTION READ ONLY" : "SET SESSION TRANSACTION READ WRITE");
  }

  void execute(const Statement& statement, Row values, std::string_view label) override {
    if (statement.is({"set"}) && statement.has({"names"}) && statement.text().find("/*") == std::string::npos) {
      // The drivers refuse SET NAMES in any other form than that of mysqldump.
      Odbc::execute(Statement("/*!40101 " + statement.text() + "\n*/", statement.dialect()), values, label);
    } else if (wide_ && !is_utf8(statement.text())) {
      Odbc::execute(with_bytes_in_hex(statement), values, label);
    } else {
      Odbc::execute(statement, values, label);
    }
    if (statement.is({"insert", "replace", "update", "with", "call", "{"})) {
      refuse_changed_values(label);
    }
  }

  // Within an XA transaction, the server refuses START TRANSACTION READ WRITE, COMMIT and their like.
  void forbid_new_transactions() override { run("XA START '" + sluice::random_token() + "'"); }

  ColumnNames query(const Statement& statement, Row values, Access access, const RowSink& sink) override {
    try {
      ColumnNames names = Odbc::query(statement, values, access, sink);
      if (access == Access::write && statement.is({"insert", "replace", "call", "{"})) {
        refuse_changed_values({});
      } else if (std::ranges::any_of(values, [](const Column& value) { return value.form != Column::Form::unknown; })) {
        refuse_misread_values();
      }
      return names;
    } catch (const sluice::Error& failure) {
      if (statement.calls_procedure() && failure.kind() == ErrorKind::invalid && warns_of(within_xa)) {
        throw error(ErrorKind::invalid, {}, "a query is read-only, so its procedure cannot begin or end a transaction");
      }
      throw;
    }
  }

  bool can_roll_back(const Statement& statement) override {
    std::vector<std::string> name = statement.changed_table();
    if (name.empty() || tables_that_roll_back_.contains(name)) {
      return true;
    }
    bool can = true;
    Odbc::query(Statement("SELECT 1 FROM information_schema.tables JOIN information_schema.engines USING (engine) "
                          "WHERE transactions = 'NO' AND table_name = ? AND table_schema = " +
                              std::string(name.size() > 1 ? "?" : "DATABASE()"),
                          dialect()),
                Row(std::array{Column::text(name.back()), Column::text(name.front())}).first(name.size() > 1 ? 2 : 1),
                Access::write, [&](Row) { can = false; });
    if (can) {
      tables_that_roll_back_.insert(std::move(name));
    }
    return can;
  }

  // The server warns at any rollback, once the transaction has changed such a table. Once it has used one of Aria's, it
  // refuses a savepoint, and so does not tell whether that was only to read.
  bool has_lasting_changes() override {
    constexpr int cannot_roll_back = 1196;
    try {
      run("SAVEPOINT sluice_probe");
    } catch (const sluice::Error& error) {
      if (error.kind() != ErrorKind::unavailable && warns_of(no_savepoints)) {
        return true;
      }
      throw;
    }
    run("ROLLBACK TO SAVEPOINT sluice_probe");
    return warns_of(cannot_roll_back);
  }

 private:
  struct Warning {
    int number = 0;
    std::string text;
  };

  ErrorKind kind_of(std::string_view state, int number) const override {
    // A full disk, too many connections, a shutdown, a lock, a deadlock, a read-only server, and a lost link.
    if (among(number, {1021, 1114, 1040, 1053, 1205, 1213, 1290, 1836, 1927, 2006, 2013, 4031})) {
      return ErrorKind::unavailable;
    }
    // Bad syntax, a broken constraint, a missing or bad value, and a query that writes.
    // Without savepoints, the run may have written to Aria, so it must not be tried again.
    if (among(number, {1064, 1062, 1451, 1452, 3819, 1292, 1364, 1792, within_xa, no_savepoints}) ||
        tells_of_changed_value(number)) {
      return ErrorKind::invalid;
    }
    // A statement past its time limit.
    return among(number, {1969, 3024}) ? ErrorKind::failed : kind_of_sql_state(state);
  }

  std::string value_of(std::string text) {
    std::string value;
    Odbc::query(Statement(std::move(text), dialect()), {}, Access::write, [&](Row row) { value = row[0].value; });
    return value;
  }

  /// Those of the last statement, without the mere notes.
  std::vector<Warning> warnings() {
    std::vector<Warning> all;
    Odbc::query(Statement("SHOW WARNINGS", dialect()), {}, Access::write, [&](Row row) {
      if (row[0].value != "Note") {
        all.push_back({sluice::to_number<int>(row[1].value).value_or(0), std::string(row[2].value)});
      }
    });
    return all;
  }

  bool warns_of(int number) {
    return std::ranges::any_of(warnings(), [&](const Warning& one) { return one.number == number; });
  }

  /// With IGNORE, or without a strict SQL mode, the server stores another value than it was given, and only warns.
  void refuse_changed_values(std::string_view label) {
    for (const Warning& warning : warnings()) {
      if (tells_of_changed_value(warning.number)) {
        throw error(ErrorKind::invalid, label, warning.text);
      }
    }
  }

  /// A query for the number "12abc" finds the row of 12, and only warns.
  void refuse_misread_values() {
    constexpr int truncated_wrong_value = 1292;
    for (const Warning& warning : warnings()) {
      if (warning.number == truncated_wrong_value) {
        throw error(ErrorKind::invalid, {}, warning.text);
      }
    }
  }

  /// A dump has the bytes of a BLOB between quotes, and those have no form in UTF-16.
  static Statement with_bytes_in_hex(const Statement& statement) {
    const Dialect dialect = statement.dialect();
    const auto replace = [&](std::string_view token) {
      return token[0] == '\'' && !is_utf8(token) ? in_hex(token, dialect == Dialect::mysql) : std::string(token);
    };
    return {rewrite(statement.text(), dialect, replace), dialect};
  }

  // The catalogue is asked once for each. If an engine is changed later, `has_lasting_changes` still tells.
  std::set<std::vector<std::string>> tables_that_roll_back_;
};

}  // namespace

std::unique_ptr<Connection> connect_mysql(sluice::Host& host, const DataSource& source, OdbcLink link) {
  return std::make_unique<MySql>(host, source, std::move(link));
}

}  // namespace database
