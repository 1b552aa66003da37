#include <sqlite3.h>

#include <array>
#include <thread>
#include <unordered_map>

#include "connection.hpp"

namespace database {
namespace {

using sluice::ErrorKind;

class Sqlite final : public Connection {
 public:
  Sqlite(sluice::Host& host, const DataSource& source, Access access) : Connection(host, source, Dialect::sqlite) {
    sqlite3* opened = nullptr;
    const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | (access == Access::write ? SQLITE_OPEN_CREATE : 0);
    const std::filesystem::path file = host.home() / source.address();
    const int code = sqlite3_open_v2(file.c_str(), &opened, flags, nullptr);
    handle_.reset(opened);
    // To wait would hold up the write that creates it. A missing folder may be a volume that is not mounted.
    if (std::error_code unknown; code == SQLITE_CANTOPEN && access == Access::read &&
                                 sqlite3_system_errno(opened) == ENOENT && is_directory(file.parent_path(), unknown)) {
      throw error(ErrorKind::failed, {}, "there is no such file yet; the first write creates it");
    }
    check(code, {});
    sqlite3_limit(opened, SQLITE_LIMIT_ATTACHED, 0);
    sqlite3_db_config(opened, SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr);
    sqlite3_busy_handler(opened, wait_for_lock, this);
    sqlite3_progress_handler(opened, 10'000, is_overdue, this);
    // EXTRA also syncs the removal of the journal, which is the commit of a file that is not in WAL mode.
    control("PRAGMA synchronous = EXTRA; PRAGMA foreign_keys = ON");
  }

  void begin(Access access) override {
    int moved = 0;
    sqlite3_file_control(handle_.get(), "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    if (moved != 0) {
      throw error(ErrorKind::unavailable, {}, "the file has been replaced");
    }
    rolled_back_by_statement_ = false;
    control(access == Access::write ? "BEGIN IMMEDIATE" : "BEGIN");
  }

  void commit() override { control("COMMIT"); }
  void rollback() override { control("ROLLBACK"); }

  void execute(const Statement& statement, Row values, std::string_view label) override {
    const InUse query = start(statement, values, label);
    while (step(query.get(), label)) {
    }
    // A dump turns them off, since it can have a row before its parent. In a transaction, that PRAGMA does nothing.
    if (statement.is({"pragma"}) && statement.has({"="})) {
      enforce_foreign_keys(!statement.has({"off", "0"}));
    }
  }

  bool was_rolled_back_by_statement() const override { return rolled_back_by_statement_; }

  void reset_settings() override { enforce_foreign_keys(true); }

  void check_constraints() override {
    int broken = 0;
    int most = 0;
    sqlite3_db_status(handle_.get(), SQLITE_DBSTATUS_DEFERRED_FKS, &broken, &most, 0);
    if (broken != 0) {
      throw error(ErrorKind::invalid, {}, "a deferred FOREIGN KEY constraint failed");
    }
  }

  ColumnNames query(const Statement& statement, Row values, Access access, const RowSink& sink) override {
    const InUse query = start(statement, values, {});
    if (access == Access::read && sqlite3_stmt_readonly(query.get()) == 0) {
      throw error(ErrorKind::invalid, {}, "a query is read-only, and this statement writes");
    }
    if (access == Access::write && sqlite3_column_count(query.get()) == 0) {
      throw no_result(access);
    }
    std::vector<Column> row;
    std::vector<Digits> digits;
    while (step(query.get(), {})) {
      row.resize(static_cast<std::size_t>(sqlite3_column_count(query.get())));
      digits.resize(row.size());
      for (std::size_t place = 0; place < row.size(); ++place) {
        row[place] = read(query.get(), static_cast<int>(place), digits[place]);
      }
      sink(row);
    }
    ColumnNames names(static_cast<std::size_t>(sqlite3_column_count(query.get())));
    for (std::size_t place = 0; place < names.size(); ++place) {
      names[place] = sqlite3_column_name(query.get(), static_cast<int>(place));
    }
    return names;
  }

 private:
  using InUse = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;
  using Digits = std::array<char, 32>;

  void enforce_foreign_keys(bool on) {
    sqlite3_db_config(handle_.get(), SQLITE_DBCONFIG_ENABLE_FKEY, on ? 1 : 0, nullptr);
  }

  static int wait_for_lock(void* self, int /*tries*/) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    return is_overdue(self) == 0 ? 1 : 0;
  }

  static int is_overdue(void* self) {
    const auto& connection = *static_cast<Sqlite*>(self);
    return connection.may_wait(connection.began_) ? 0 : 1;
  }

  void check(int code, std::string_view label) const {
    const std::string_view reason = code != SQLITE_OK ? sqlite3_errmsg(handle_.get()) : "";
    switch (code & 0xff) {
      case SQLITE_OK:
        return;
      case SQLITE_CONSTRAINT:
      case SQLITE_MISMATCH:
      case SQLITE_TOOBIG:
      case SQLITE_RANGE:
        throw error(ErrorKind::invalid, label, reason);
      case SQLITE_ERROR:
        throw error(reason.ends_with("syntax error") ? ErrorKind::invalid : ErrorKind::failed, label, reason);
      case SQLITE_INTERRUPT:
        throw error(host().stopping() ? ErrorKind::unavailable : ErrorKind::failed, label,
                    "the statement took longer than TimeoutSeconds or the step's Timeout, or the host is stopping");
      case SQLITE_LOCKED:
        throw error(ErrorKind::failed, label, reason);
      default:
        throw error(ErrorKind::unavailable, label, reason);
    }
  }

  void control(const char* text) {
    began_ = Clock::now();
    check(sqlite3_exec(handle_.get(), text, nullptr, nullptr, nullptr), {});
  }

  InUse compile(const std::string& text, std::string_view label) const {
    sqlite3_stmt* compiled = nullptr;
    const char* rest = nullptr;
    check(sqlite3_prepare_v2(handle_.get(), text.c_str(), -1, &compiled, &rest), label);
    InUse owner(compiled, sqlite3_finalize);
    if (*rest != '\0') {
      throw error(ErrorKind::invalid, label, "there is text after the end of the statement");
    }
    return owner;
  }

  /// A statement with values is likely to come again, and so is kept.
  InUse find_or_compile(const std::string& text, std::string_view label) {
    auto found = kept_.find(text);
    if (found == kept_.end()) {
      if (kept_.size() >= 64) {
        kept_.clear();
      }
      found = kept_.emplace(text, compile(text, label)).first;
    }
    return {found->second.get(), sqlite3_reset};
  }

  InUse start(const Statement& statement, Row values, std::string_view label) {
    if (sqlite3_get_autocommit(handle_.get()) != 0) {
      throw error(ErrorKind::unavailable, label, "the transaction has been rolled back");
    }
    began_ = Clock::now();
    InUse query = values.empty() ? compile(statement.text(), label) : find_or_compile(statement.text(), label);
    // SQLite would take NULL for a value that is missing.
    if (sqlite3_bind_parameter_count(query.get()) != std::ssize(values)) {
      throw error(ErrorKind::invalid, label, "the statement has a placeholder for which there is no value");
    }
    int place = 0;
    for (const Column& value : values) {
      check(bind(query.get(), ++place, value), label);
    }
    return query;
  }

  static int bind(sqlite3_stmt* query, int place, const Column& column) {
    const char* bytes = column.value.empty() ? "" : column.value.data();
    if (column.type != Column::Type::text) {
      return column.type == Column::Type::null ? sqlite3_bind_null(query, place)
                                               : sqlite3_bind_blob64(query, place, bytes, column.value.size(), nullptr);
    }
    if (const auto real = column.form == Column::Form::real ? sluice::to_number<double>(column.value) : std::nullopt) {
      return sqlite3_bind_double(query, place, *real);
    }
    // To SQLite any text is greater than any number. A column of text still gets these very digits.
    const auto number = column.form != Column::Form::text ? sluice::to_number(column.value) : std::nullopt;
    if (number && std::to_string(*number) == column.value) {
      return sqlite3_bind_int64(query, place, *number);
    }
    return sqlite3_bind_text64(query, place, bytes, column.value.size(), nullptr, SQLITE_UTF8);
  }

  bool step(sqlite3_stmt* query, std::string_view label) {
    const int code = sqlite3_step(query);
    rolled_back_by_statement_ = (code & 0xff) == SQLITE_CONSTRAINT && sqlite3_get_autocommit(handle_.get()) != 0;
    check(code == SQLITE_ROW || code == SQLITE_DONE ? SQLITE_OK : code, label);
    return code == SQLITE_ROW;
  }

  static Column read(sqlite3_stmt* query, int place, Digits& digits) {
    const int type = sqlite3_column_type(query, place);
    Column column{type == SQLITE_NULL   ? Column::Type::null
                  : type == SQLITE_BLOB ? Column::Type::binary
                                        : Column::Type::text};
    column.name = sqlite3_column_name(query, place);
    column.form = type == SQLITE_INTEGER || type == SQLITE_FLOAT ? Column::Form::number : Column::Form::text;
    if (type == SQLITE_FLOAT) {
      // SQLite's own spelling has 15 digits, which is too few to give the same number back.
      column.value = {digits.data(),
                      std::to_chars(digits.begin(), digits.end(), sqlite3_column_double(query, place)).ptr};
    } else if (type != SQLITE_NULL) {
      const void* bytes = type == SQLITE_BLOB ? sqlite3_column_blob(query, place) : sqlite3_column_text(query, place);
      column.value = {static_cast<const char*>(bytes), static_cast<std::size_t>(sqlite3_column_bytes(query, place))};
    }
    return column;
  }

  Clock::time_point began_;
  bool rolled_back_by_statement_ = false;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_{nullptr, sqlite3_close_v2};
  std::unordered_map<std::string, InUse> kept_;
};

}  // namespace

std::unique_ptr<Connection> connect_sqlite(sluice::Host& host, const DataSource& source, Access access) {
  return std::make_unique<Sqlite>(host, source, access);
}

}  // namespace database
