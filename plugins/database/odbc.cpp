#include "odbc.hpp"

#include <fmt/format.h>

#include <bit>
#include <cstring>
#include <mutex>
#include <set>
#include <sluice/payload/charset.hpp>

namespace database {
namespace {

using sluice::ErrorKind;
using sluice::payload::Converter;

constexpr const char* utf16 = std::endian::native == std::endian::little ? "UTF-16LE" : "UTF-16BE";

SQLCHAR* chars(const std::string& text) { return reinterpret_cast<SQLCHAR*>(const_cast<char*>(text.c_str())); }

/// With a zero at its end.
std::vector<SQLWCHAR> widen(std::string_view text) {
  const std::string bytes = Converter(sluice::payload::utf8, utf16, "save the SQL as UTF-8")(text);
  std::vector<SQLWCHAR> wide(bytes.size() / sizeof(SQLWCHAR) + 1);
  std::memcpy(wide.data(), bytes.data(), bytes.size());
  return wide;
}

/// Up to its first zero.
std::string narrow(std::span<const SQLWCHAR> wide) {
  const auto length = static_cast<std::size_t>(std::ranges::find(wide, 0) - wide.begin());
  return Converter(utf16, sluice::payload::utf8, "the ODBC driver gave this")(
      {reinterpret_cast<const char*>(wide.data()), length * sizeof(SQLWCHAR)});
}

SQLPOINTER as_attribute(SQLULEN number) {
  return reinterpret_cast<SQLPOINTER>(number);  // NOLINT(performance-no-int-to-ptr): ODBC passes numbers so.
}

/// NAME=VALUE; for a connection string, in braces if it would otherwise end early.
std::string attribute(std::string_view name, std::string_view value) {
  std::string text(value);
  if (value.find_first_of(";{} ") != std::string_view::npos) {
    text = "{";
    for (const char letter : value) {
      text.append(letter == '}' ? 2 : 1, letter);
    }
    text += '}';
  }
  return value.empty() ? "" : ';' + std::string(name) + '=' + text;
}

Handle allocate(SQLSMALLINT type, const Handle& parent, const DataSource& source) {
  SQLHANDLE handle = nullptr;
  if (!SQL_SUCCEEDED(SQLAllocHandle(type, parent.get(), &handle))) {
    throw error_at(source, ErrorKind::unavailable, {}, "ODBC cannot make a handle");
  }
  return {handle, {type}};
}

struct Diagnosis {
  std::string state{};
  SQLINTEGER number = 0;
  std::string reason{};
};

/// The first record is the gravest.
Diagnosis diagnose(const Handle& handle, bool wide) {
  constexpr SQLSMALLINT longest = 1023;
  const SQLSMALLINT type = handle.get_deleter().type;
  SQLINTEGER number = 0;
  SQLSMALLINT length = 0;
  if (wide) {
    std::array<SQLWCHAR, 6> state{};
    std::array<SQLWCHAR, longest + 1> reason{};
    SQLGetDiagRecW(type, handle.get(), 1, state.data(), &number, reason.data(), longest, &length);
    return {narrow(state), number, narrow(reason)};
  }
  std::array<char, 6> state{};
  std::array<char, longest + 1> reason{};
  SQLGetDiagRec(type, handle.get(), 1, reinterpret_cast<SQLCHAR*>(state.data()), &number,
                reinterpret_cast<SQLCHAR*>(reason.data()), longest, &length);
  return {state.data(), number, reason.data()};
}

/// MariaDB's driver ignores ODBC's time limits, and would wait for a frozen link for ever. It has attributes of its
/// own, which another driver might refuse. This remembers the sources that have turned out to need them.
class MariaDbSources {
 public:
  void add(const DataSource& source) {
    const std::scoped_lock lock(mutex_);
    uris_.insert(source.uri);
  }

  /// Empty for any other source. The server's own limit should come first, since that leaves the connection usable.
  std::string attributes(const DataSource& source) {
    const std::scoped_lock lock(mutex_);
    const auto seconds = source.timeout_seconds + 3;
    return uris_.contains(source.uri) ? fmt::format(";CONN_TIMEOUT={0};READ_TIMEOUT={0};WRITE_TIMEOUT={0}", seconds)
                                      : "";
  }

 private:
  std::mutex mutex_;  // Guards uris_.
  std::set<std::string> uris_;
};

OdbcLink open_link(const DataSource& source, const std::string& attributes) {
  OdbcLink link;
  link.environment = allocate(SQL_HANDLE_ENV, {}, source);
  SQLSetEnvAttr(link.environment.get(), SQL_ATTR_ODBC_VERSION, as_attribute(SQL_OV_ODBC3), 0);
  link.connection = allocate(SQL_HANDLE_DBC, link.environment, source);
  SQLHANDLE handle = link.connection.get();
  SQLSetConnectAttr(handle, SQL_ATTR_LOGIN_TIMEOUT, as_attribute(source.timeout_seconds), 0);
  const std::string address = source.address();
  const bool named = address.find('=') >= address.find(';');
  const std::string text = (named ? "DSN=" : "") + address.substr(0, address.find_last_not_of(';') + 1) + attributes +
                           attribute("UID", source.user) + attribute("PWD", source.password);
  if (!SQL_SUCCEEDED(
          SQLDriverConnect(handle, nullptr, chars(text), SQL_NTS, nullptr, 0, nullptr, SQL_DRIVER_NOPROMPT))) {
    throw error_at(source, ErrorKind::unavailable, {}, diagnose(link.connection, false).reason);
  }
  SQLSetConnectAttr(handle, SQL_ATTR_CONNECTION_TIMEOUT, as_attribute(source.timeout_seconds), 0);
  return link;
}

std::string information(const OdbcLink& link, SQLUSMALLINT what) {
  std::array<char, 256> text{};
  SQLGetInfo(link.connection.get(), what, text.data(), text.size() - 1, nullptr);
  return sluice::lower(text.data());
}

/// The plain types have a greatest length, which is 8,000 bytes in SQL Server and 4,000 in Oracle. ODBC has the long
/// types for the rest. Those cannot be compared everywhere, so they are used only where they must be.
SQLSMALLINT type_of(const Column& value, Dialect dialect) {
  const std::size_t longest = dialect == Dialect::sql_server ? 8000 : 4000;
  const bool is_long = value.value.size() > longest;
  if (value.type != Column::Type::binary) {
    return is_long ? SQL_LONGVARCHAR : SQL_VARCHAR;
  }
  // PostgreSQL's driver can be set to take the long type for a large object, and its plain one has no limit.
  return is_long && dialect != Dialect::postgres ? SQL_LONGVARBINARY : SQL_VARBINARY;
}

Column::Form form_of(SQLSMALLINT type) {
  constexpr std::array numbers{SQL_DECIMAL, SQL_NUMERIC, SQL_TINYINT, SQL_SMALLINT, SQL_INTEGER,
                               SQL_BIGINT,  SQL_REAL,    SQL_FLOAT,   SQL_DOUBLE};
  if (type == SQL_BIT) {
    return Column::Form::boolean;
  }
  return std::ranges::count(numbers, type) > 0 ? Column::Form::number : Column::Form::text;
}

}  // namespace

void FreeHandle::operator()(SQLHANDLE handle) const {
  if (type == SQL_HANDLE_DBC) {
    SQLEndTran(type, handle, SQL_ROLLBACK);
    SQLDisconnect(handle);
  }
  SQLFreeHandle(type, handle);
}

Odbc::Odbc(sluice::Host& host, const DataSource& source, OdbcLink link, Dialect dialect)
    : Connection(host, source, dialect), link_(std::move(link)) {
  SQLHANDLE handle = link_.connection.get();
  if (!SQL_SUCCEEDED(SQLSetConnectAttr(handle, SQL_ATTR_AUTOCOMMIT, as_attribute(SQL_AUTOCOMMIT_OFF), 0))) {
    throw error(ErrorKind::unavailable, {}, diagnose(link_.connection, false).reason);
  }
  SQLUSMALLINT capable = SQL_TC_NONE;
  SQLGetInfo(handle, SQL_TXN_CAPABLE, &capable, sizeof capable, nullptr);
  traits_.commits_by_itself = is_mysql(dialect) || (capable != SQL_TC_ALL && dialect == Dialect::standard);
  savepoints_ = accepts({"SAVEPOINT sluice_0", "ROLLBACK TO SAVEPOINT sluice_0", "RELEASE SAVEPOINT sluice_0"});
  deferral_ = accepts({"SET CONSTRAINTS ALL IMMEDIATE"});
}

void Odbc::begin(Access access) {
  if (is_dead()) {
    throw error(ErrorKind::unavailable, {}, "the connection has been lost");
  }
  if (access == Access::read && dialect() == Dialect::postgres) {
    run("SET TRANSACTION READ ONLY");
  }
  if (deferral_) {
    run("SET CONSTRAINTS ALL DEFERRED");
  }
}

void Odbc::commit() { check(SQLEndTran(SQL_HANDLE_DBC, link_.connection.get(), SQL_COMMIT), link_.connection, {}); }

void Odbc::rollback() { check(SQLEndTran(SQL_HANDLE_DBC, link_.connection.get(), SQL_ROLLBACK), link_.connection, {}); }

void Odbc::execute(const Statement& statement, Row values, std::string_view label) {
  const Handle query = new_statement();
  if (start(query, statement, values, label) || check(SQLMoreResults(query.get()), query, label)) {
    finish(query, nullptr, label);
  }
}

void Odbc::check_constraints() {
  if (deferral_) {
    run("SET CONSTRAINTS ALL IMMEDIATE");
    run("SET CONSTRAINTS ALL DEFERRED");
  }
}

ColumnNames Odbc::query(const Statement& statement, Row values, Access access, const RowSink& sink) {
  const Handle query = new_statement();
  const bool has_result = start(query, statement, values, {}) || check(SQLMoreResults(query.get()), query, {});
  ColumnNames names = has_result ? finish(query, sink, {}) : ColumnNames();
  // An outbox that is empty has no result.
  if (names.empty() && (has_result || access == Access::read)) {
    throw no_result(access);
  }
  return names;
}

std::vector<TableColumn> Odbc::columns_of(const std::string& table) {
  if (dialect() != Dialect::standard && dialect() != Dialect::sql_server) {
    return Connection::columns_of(table);
  }
  const Handle query = new_statement();
  // It fails for a login that may only insert, whose statement should still run.
  if (!SQL_SUCCEEDED(SQLExecDirect(query.get(), chars("SELECT * FROM " + table + " WHERE 1 = 0"), SQL_NTS))) {
    return {};
  }
  std::vector<TableColumn> columns;
  for (const Field& field : describe(query, {})) {
    const auto is = [&](std::initializer_list<int> types) { return std::ranges::count(types, field.type) > 0; };
    std::string& type = columns.emplace_back(TableColumn{field.name, ""}).type;
    if (is({SQL_DECIMAL, SQL_NUMERIC})) {
      type = fmt::format("decimal(*,{})", field.scale);
    } else if (is({SQL_TINYINT, SQL_SMALLINT, SQL_INTEGER, SQL_BIGINT})) {
      type = "integer";
    } else if (is({SQL_REAL, SQL_FLOAT, SQL_DOUBLE}) && dialect() == Dialect::sql_server) {
      // Others give these types for decimals without a fixed scale too.
      type = is({SQL_REAL}) ? "real" : "double";
    }
  }
  return columns;
}

ErrorKind Odbc::kind_of(std::string_view state, int /*number*/) const { return kind_of_sql_state(state); }

bool Odbc::check(SQLRETURN code, const Handle& handle, std::string_view label) const {
  if (!SQL_SUCCEEDED(code) && code != SQL_NO_DATA) {
    const Diagnosis found = diagnose(handle, wide_);
    throw error(is_dead() ? ErrorKind::unavailable : kind_of(found.state, found.number), label, found.reason);
  }
  return code != SQL_NO_DATA;
}

bool Odbc::is_dead() const {
  SQLUINTEGER dead = SQL_CD_FALSE;
  SQLGetConnectAttr(link_.connection.get(), SQL_ATTR_CONNECTION_DEAD, &dead, 0, nullptr);
  return dead == SQL_CD_TRUE;
}

/// ODBC has no way to ask whether a database knows these statements of standard SQL.
bool Odbc::accepts(std::initializer_list<std::string> texts) {
  const bool all = std::ranges::all_of(texts, [&](const std::string& text) {
    const SQLRETURN code = SQLExecDirect(new_statement().get(), chars(text), SQL_NTS);
    return SQL_SUCCEEDED(code) || code == SQL_NO_DATA;
  });
  SQLEndTran(SQL_HANDLE_DBC, link_.connection.get(), SQL_ROLLBACK);
  return all;
}

Handle Odbc::new_statement() const {
  Handle query = allocate(SQL_HANDLE_STMT, link_.connection, source());
  // MySQL's session has the limit. Its driver would set it by a statement of its own, which clears the warnings.
  if (!is_mysql(dialect())) {
    SQLSetStmtAttr(query.get(), SQL_ATTR_QUERY_TIMEOUT, as_attribute(seconds_left()), 0);
  }
  return query;
}

void Odbc::bind(const Handle& query, Row values, std::string_view label) {
  copies_.resize(values.size());
  lengths_.resize(values.size());
  for (std::size_t place = 0; place < values.size(); ++place) {
    std::string& copy = copies_[place] = values[place].value;
    const bool binary = values[place].type == Column::Type::binary;
    if (!binary && copy.find('\0') != std::string::npos) {
      throw error(ErrorKind::invalid, label, fmt::format("value {} is text with a zero byte", place + 1));
    }
    lengths_[place] = values[place].type == Column::Type::null ? SQL_NULL_DATA : std::ssize(copy);
    const SQLRETURN code =
        SQLBindParameter(query.get(), static_cast<SQLUSMALLINT>(place + 1), SQL_PARAM_INPUT,
                         binary ? SQL_C_BINARY : SQL_C_CHAR, type_of(values[place], dialect()),
                         std::max<SQLULEN>(copy.size(), 1), 0, copy.data(), std::ssize(copy), &lengths_[place]);
    check(code, query, label);
  }
}

bool Odbc::start(const Handle& query, const Statement& statement, Row values, std::string_view label) {
  if (values.empty() && statement.placeholders() > 0) {
    throw error(ErrorKind::invalid, label, "the statement has a placeholder for which there is no value");
  }
  bind(query, values, label);
  if (wide_) {
    return check(SQLExecDirectW(query.get(), widen(statement.text()).data(), SQL_NTS), query, label);
  }
  return check(SQLExecDirect(query.get(), chars(statement.text()), SQL_NTS), query, label);
}

// A procedure or a batch can fail after its first result, and even among the rows of one.
ColumnNames Odbc::finish(const Handle& query, const RowSink& sink, std::string_view label) {
  ColumnNames names;
  do {
    std::vector<Field> fields = describe(query, label);
    std::vector<Column> row(fields.size());
    if (names.empty()) {
      std::ranges::transform(fields, std::back_inserter(names), &Field::name);
    }
    while (!fields.empty() && check(SQLFetch(query.get()), query, label)) {
      if (sink) {
        std::ranges::transform(fields, row.begin(), [&](Field& field) { return read(query, field); });
        sink(row);
      }
    }
  } while (check(SQLMoreResults(query.get()), query, label));
  return names;
}

std::vector<Odbc::Field> Odbc::describe(const Handle& query, std::string_view label) const {
  constexpr SQLSMALLINT longest = 1023;
  SQLSMALLINT count = 0;
  check(SQLNumResultCols(query.get(), &count), query, label);
  std::vector<Field> fields(static_cast<std::size_t>(count));
  SQLUSMALLINT number = 0;
  for (Field& field : fields) {
    field.number = ++number;
    if (wide_) {
      std::array<SQLWCHAR, longest + 1> name{};
      SQLSMALLINT length = 0;
      check(SQLDescribeColW(query.get(), number, name.data(), longest, &length, &field.type, nullptr, &field.scale,
                            nullptr),
            query, label);
      field.name = narrow(name);
    } else {
      std::array<char, longest + 1> name{};
      check(SQLDescribeCol(query.get(), number, reinterpret_cast<SQLCHAR*>(name.data()), longest, nullptr, &field.type,
                           nullptr, &field.scale, nullptr),
            query, label);
      field.name = name.data();
    }
  }
  return fields;
}

Column Odbc::read(const Handle& query, Field& field) {
  const bool binary = field.type == SQL_BINARY || field.type == SQL_VARBINARY || field.type == SQL_LONGVARBINARY;
  // A piece of text ends in a zero byte.
  const SQLLEN room = std::ssize(piece_) - (binary ? 0 : 1);
  field.value.clear();
  for (bool more = true; more;) {
    SQLLEN left = 0;
    check(SQLGetData(query.get(), field.number, binary ? SQL_C_BINARY : SQL_C_CHAR, piece_.data(), std::ssize(piece_),
                     &left),
          query, {});
    if (left == SQL_NULL_DATA) {
      return {Column::Type::null, {}, field.name};
    }
    more = left == SQL_NO_TOTAL || left > room;
    field.value.append(piece_.data(), static_cast<std::size_t>(more ? room : left));
  }
  return {binary ? Column::Type::binary : Column::Type::text, field.value, field.name, form_of(field.type)};
}

std::unique_ptr<Connection> connect_odbc(sluice::Host& host, const DataSource& source) {
  auto& mariadb = host.shared<MariaDbSources>();
  const std::string attributes = mariadb.attributes(source);
  OdbcLink link = open_link(source, attributes);
  const std::string product = information(link, SQL_DBMS_NAME);
  if (product == "mariadb" && attributes.empty()) {
    mariadb.add(source);
    return connect_mysql(host, source, open_link(source, mariadb.attributes(source)));
  }
  if (product == "mysql" || product == "mariadb") {
    return connect_mysql(host, source, std::move(link));
  }
  Dialect dialect = Dialect::standard;
  if (product == "postgresql") {
    dialect = Dialect::postgres;
  } else if (product == "sqlite") {
    dialect = Dialect::sqlite;
  } else if (product == "microsoft sql server") {
    dialect = Dialect::sql_server;
  }
  return std::make_unique<Odbc>(host, source, std::move(link), dialect);
}

}  // namespace database
