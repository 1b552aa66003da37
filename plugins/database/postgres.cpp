// The connection is in pipeline mode, so that a run's statements, or a whole batch's, share one round trip.
//
// A pooler such as PgBouncer lends a server's session for one transaction, and then gives it to another client as it
// is. So nothing here counts on the session from one transaction to the next, and each cleans up as it ends.
#include <fmt/format.h>
#include <libpq-fe.h>
#include <poll.h>

#include <array>
#include <sluice/bytes.hpp>
#include <unordered_map>
#include <utility>

#include "connection.hpp"
#include "postgres_connect.hpp"

namespace database {
namespace {

using sluice::ErrorKind;

constexpr Oid boolean_type = 16;
constexpr Oid bytea_type = 17;
/// bigint, smallint, integer, oid, real, double precision and numeric.
constexpr std::array<Oid, 7> number_types{20, 21, 23, 26, 700, 701, 1700};

using Result = std::unique_ptr<PGresult, void (*)(PGresult*)>;
using ResultSink = std::function<void(const PGresult*)>;

/// From bytea's form \x00ff.
std::string_view decode_hex(std::string_view text, std::string& bytes) {
  const auto digit = [](char c) { return c <= '9' ? c - '0' : c - 'a' + 10; };
  bytes.clear();
  for (std::size_t place = 2; place + 1 < text.size(); place += 2) {
    bytes += static_cast<char>(digit(text[place]) * 16 + digit(text[place + 1]));
  }
  return bytes;
}

/// The server would take 01.02.2026 for the second of January. This is for typed values, and not for those from XML.
bool is_doubtful_date(const Column& value, Oid type) {
  constexpr std::array<Oid, 3> date_types{1082, 1114, 1184};
  const auto digits = value.value.find_first_not_of("0123456789");
  return value.form == Column::Form::text && std::ranges::count(date_types, type) > 0 && (digits == 1 || digits == 2);
}

Column read_column(const PGresult* result, int place, std::string& buffer) {
  const std::string_view name = PQfname(result, place);
  const std::string_view text(PQgetvalue(result, 0, place), static_cast<std::size_t>(PQgetlength(result, 0, place)));
  if (PQgetisnull(result, 0, place) != 0) {
    return {Column::Type::null, {}, name};
  }
  switch (PQftype(result, place)) {
    case bytea_type:
      return {Column::Type::binary, decode_hex(text, buffer), name};
    case boolean_type:
      return {Column::Type::text, text == "t" ? "true" : "false", name, Column::Form::boolean};
    default:
      const bool is_number = std::ranges::count(number_types, PQftype(result, place)) > 0;
      return {Column::Type::text, text, name, is_number ? Column::Form::number : Column::Form::text};
  }
}

class Postgres final : public Connection {
 public:
  Postgres(sluice::Host& host, const DataSource& source)
      : Connection(host, source, Dialect::postgres), handle_(open_postgres(host, source)) {
    require(PQsetnonblocking(handle_.get(), 1) == 0 && PQenterPipelineMode(handle_.get()) == 1);
  }

  void begin(Access access) override {
    has_shortened_limit_ = has_savepoint_ = false;
    send(access == Access::write ? "BEGIN ISOLATION LEVEL READ COMMITTED" : "BEGIN READ ONLY");
    send_settings();
    send("SET CONSTRAINTS ALL DEFERRED");
    send("SHOW transaction_read_only");
    bool read_only = false;
    receive([&](const PGresult* result) {
      read_only = PQntuples(result) == 1 && std::string_view(PQgetvalue(result, 0, 0)) == "on";
    });
    // It is a standby, or is being maintained, which is no fault of the input.
    if (read_only && access == Access::write) {
      throw error(ErrorKind::unavailable, {}, "the database is read-only");
    }
  }

  void commit() override {
    flush();
    // COMMIT reports no error for a transaction that has failed.
    if (PQtransactionStatus(handle_.get()) != PQTRANS_INTRANS) {
      throw error(ErrorKind::unavailable, {}, "the transaction has been rolled back");
    }
    send("COMMIT");
    clean_session();
    flush();
  }

  void rollback() override {
    send("ROLLBACK");
    clean_session();
    flush();
  }

  void execute(const Statement& statement, Row values, std::string_view label) override {
    // A dump turns the server's limits off. A slow statement would then pass for a silent server, and be tried for
    // ever.
    if (statement.is({"set"}) && statement.has({"statement_timeout", "lock_timeout"}) && statement.has({"0"})) {
      return;
    }
    // After a failure the server takes nothing but the rollback, and would refuse that too for what came before it.
    if (!statement.is({"rollback"})) {
      pass_on_time_left();
    }
    values.empty() ? send(statement.text(), label) : send(prepared(statement, label), values, label);
    if (labels_.size() >= 2000 || unanswered_bytes_ >= std::size_t{1} << 20U) {
      flush();
    }
  }

  // The server would keep its answers until its buffer is full.
  void ask_for_answer() override { require(labels_.empty() || PQsendFlushRequest(handle_.get()) == 1); }

  void flush() override { receive(nullptr); }

  void check_constraints() override {
    send("SET CONSTRAINTS ALL IMMEDIATE");
    send("SET CONSTRAINTS ALL DEFERRED");
    // The server can begin on these while the next runs are made.
    if (++checks_ % 16 == 0) {
      require(PQflush(handle_.get()) >= 0);
    }
  }

  ColumnNames query(const Statement& statement, Row values, Access access, const RowSink& sink) override {
    if (access == Access::read) {
      send("SET LOCAL transaction_read_only = on");
    }
    const Prepared& ready = prepared(statement, {});
    pass_on_time_left();
    flush();
    send(ready, values, {});
    require(PQsetSingleRowMode(handle_.get()) == 1);
    std::vector<Column> row;
    std::vector<std::string> buffers;
    bool has_result = true;
    ColumnNames names;
    receive([&](const PGresult* result) {
      has_result = PQresultStatus(result) != PGRES_COMMAND_OK;
      for (int place = 0; PQresultStatus(result) == PGRES_TUPLES_OK && place < PQnfields(result); ++place) {
        names.emplace_back(PQfname(result, place));
      }
      if (PQresultStatus(result) == PGRES_SINGLE_TUPLE) {
        row.resize(static_cast<std::size_t>(PQnfields(result)));
        buffers.resize(row.size());
        for (std::size_t place = 0; place < row.size(); ++place) {
          row[place] = read_column(result, static_cast<int>(place), buffers[place]);
        }
        sink(row);
      }
    });
    if (!has_result && access == Access::write) {
      throw no_result(access);
    }
    return names;
  }

  void begin_copy(const Statement& statement, std::string_view label) override {
    pass_on_time_left();
    flush();
    // libpq has no COPY in pipeline mode.
    require(PQexitPipelineMode(handle_.get()) == 1 &&
            PQsendQueryParams(handle_.get(), statement.text().c_str(), 0, nullptr, nullptr, nullptr, nullptr, 0) == 1);
    const Result result = next_result();
    copying_ = PQresultStatus(result.get()) == PGRES_COPY_IN;
    if (!copying_) {
      resume_pipeline();
      throw error_of(result.get(), label);
    }
  }

  void copy(std::string_view lines) override {
    require(PQputCopyData(handle_.get(), lines.data(), static_cast<int>(lines.size())) == 1);
    for (int unsent = PQflush(handle_.get()); unsent != 0; unsent = PQflush(handle_.get())) {
      require(unsent > 0);
      wait_for(POLLIN | POLLOUT);
      require(PQconsumeInput(handle_.get()) == 1);
    }
  }

  void end_copy(std::string_view label) override {
    if (const Result result = close_copy(nullptr); PQresultStatus(result.get()) != PGRES_COMMAND_OK) {
      throw error_of(result.get(), label);
    }
  }

  void reset_settings() override {
    send("RESET SESSION AUTHORIZATION");
    send("RESET ALL");
    send_settings();
  }

  void drop_temporary_tables() override { send("DISCARD TEMP"); }
  void note_session_touched() override { session_touched_ = true; }
  void note_savepoint() override { has_savepoint_ = true; }

 private:
  struct Prepared {
    std::string name;
    std::vector<Oid> types;
  };

  [[noreturn]] void give_up(std::string_view reason, ErrorKind kind = ErrorKind::unavailable) {
    const sluice::Error lost = error(kind, {}, reason);
    handle_.reset();
    throw sluice::Error(lost);
  }

  void require(bool succeeded) {
    if (!succeeded) {
      give_up(handle_ ? PQerrorMessage(handle_.get()) : "the connection has been lost");
    }
  }

  /// The server's own time limit should come first, since that leaves the connection usable.
  void wait_for(short events) {
    pollfd socket{PQsocket(handle_.get()), events, 0};
    for (const auto since = Clock::now(); ::poll(&socket, 1, 100) <= 0;) {
      if (step_is_overdue()) {
        // The server's limit is the step's, rounded up to whole seconds, so its answer is about to come.
        if (has_savepoint_ && !step_is_overdue(std::chrono::seconds(3))) {
          continue;
        }
        give_up("the statement took longer than the step's Timeout", ErrorKind::failed);
      }
      if (!may_wait(since, std::chrono::seconds(2))) {
        give_up(host().stopping() ? "the host is stopping" : "the server has been silent for more than TimeoutSeconds");
      }
    }
  }

  /// Exact spellings, durable commits and time limits. The keep-alives end the locks of a site that has lost power.
  void send_settings() {
    const auto milliseconds = std::uint64_t{source().timeout_seconds} * 1000;
    send(
        fmt::format("SELECT set_config(name, value, true) FROM (VALUES ('DateStyle', 'ISO'), ('extra_float_digits', "
                    "'3'), ('bytea_output', 'hex'), ('standard_conforming_strings', 'on'), ('client_encoding', "
                    "'UTF8'), ('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on')), "
                    "('tcp_keepalives_idle', '30'), ('tcp_keepalives_interval', '10'), ('tcp_keepalives_count', '3'), "
                    "('statement_timeout', '{}'), ('lock_timeout', '{}')) AS settings(name, value)",
                    milliseconds, milliseconds / 2));
  }

  /// The server does not notice that a step has given up and gone. It would go on with the statement, and keep its
  /// locks, until TimeoutSeconds. So it is told of a shorter limit, and each later statement gets its own again.
  void pass_on_time_left() {
    const std::uint64_t seconds = seconds_left();
    has_shortened_limit_ |= seconds < source().timeout_seconds;
    if (has_shortened_limit_) {
      send(fmt::format("SET LOCAL statement_timeout = {}", seconds * 1000));
    }
  }

  /// This goes out with the COMMIT or ROLLBACK, so a pooler has not taken the session back yet.
  void clean_session() {
    if (std::exchange(session_touched_, false)) {
      for (const char* text : {"CLOSE ALL", "DISCARD TEMP", "DEALLOCATE ALL", "SELECT pg_advisory_unlock_all()"}) {
        send(text);
      }
    }
    forget_prepared();
  }

  /// With a `complaint`, the COPY fails.
  Result close_copy(const char* complaint) {
    copying_ = false;
    require(PQputCopyEnd(handle_.get(), complaint) == 1);
    Result result = next_result();
    resume_pipeline();
    return result;
  }

  void resume_pipeline() {
    while (next_result()) {
    }
    require(PQenterPipelineMode(handle_.get()) == 1);
  }

  void abandon_copy() {
    if (copying_) {
      close_copy("the run has failed");
    }
  }

  void send(const std::string& text, std::string_view label = {}) {
    abandon_copy();
    require(PQsendQueryParams(handle_.get(), text.c_str(), 0, nullptr, nullptr, nullptr, nullptr, 0) == 1);
    labels_.emplace_back(label);
    unanswered_bytes_ += text.size();
  }

  void send(const Prepared& statement, Row values, std::string_view label) {
    if (values.size() != statement.types.size()) {
      throw error(ErrorKind::invalid, label, "the statement has a placeholder for which there is no value");
    }
    std::vector<std::string> copies(values.size());
    std::vector<const char*> pointers;
    std::vector<int> lengths;
    std::vector<int> formats;
    for (std::size_t place = 0; place < values.size(); ++place) {
      const std::string& copy = copies[place] = values[place].value;
      const bool binary = statement.types[place] == bytea_type;
      if (!binary && copy.find('\0') != std::string::npos) {
        throw error(ErrorKind::invalid, label,
                    fmt::format("value {} has a zero byte, which only the type bytea can hold", place + 1));
      }
      if (is_doubtful_date(values[place], statement.types[place])) {
        throw error(ErrorKind::invalid, label, fmt::format("\"{:.100}\" is not a date such as 2026-12-31", copy));
      }
      pointers.push_back(values[place].type == Column::Type::null ? nullptr : copy.c_str());
      lengths.push_back(static_cast<int>(copy.size()));
      formats.push_back(binary ? 1 : 0);
      unanswered_bytes_ += copy.size();
    }
    require(PQsendQueryPrepared(handle_.get(), statement.name.c_str(), static_cast<int>(values.size()), pointers.data(),
                                lengths.data(), formats.data(), 0) == 1);
    labels_.emplace_back(label);
  }

  void forget_prepared() {
    if (!prepared_.empty()) {
      send("DEALLOCATE ALL");
      prepared_.clear();
    }
  }

  const Prepared& prepared(const Statement& statement, std::string_view label) {
    if (const auto found = prepared_.find(statement.text()); found != prepared_.end()) {
      return found->second;
    }
    if (prepared_.size() >= 64) {
      forget_prepared();
    }
    Prepared made{fmt::format("sluice_{}_{}", token_, ++names_), {}};
    const std::string text = statement.with_numbered_placeholders();
    require(PQsendPrepare(handle_.get(), made.name.c_str(), text.c_str(), 0, nullptr) == 1 &&
            PQsendDescribePrepared(handle_.get(), made.name.c_str()) == 1);
    labels_.insert(labels_.end(), 2, std::string(label));
    receive([&](const PGresult* result) {
      for (int place = 0; place < PQnparams(result); ++place) {
        made.types.push_back(PQparamtype(result, place));
      }
    });
    return prepared_[statement.text()] = std::move(made);
  }

  /// Null after each command's last one.
  Result next_result() {
    while (PQisBusy(handle_.get()) == 1) {
      const int unsent = PQflush(handle_.get());
      require(unsent >= 0);
      // To flush may have read the answer.
      if (PQisBusy(handle_.get()) == 1) {
        wait_for(unsent == 1 ? POLLIN | POLLOUT : POLLIN);
        require(PQconsumeInput(handle_.get()) == 1);
      }
    }
    require(PQstatus(handle_.get()) == CONNECTION_OK);
    return {PQgetResult(handle_.get()), PQclear};
  }

  /// Reads the answers to all that was sent, and then throws the first error among them.
  void receive(const ResultSink& sink) {
    require(handle_ != nullptr);
    abandon_copy();
    if (labels_.empty()) {
      return;
    }
    const std::vector<std::string> labels = std::exchange(labels_, {});
    unanswered_bytes_ = 0;
    require(PQpipelineSync(handle_.get()) == 1);
    std::optional<sluice::Error> refusal;
    try {
      for (const std::string& label : labels) {
        while (const Result result = next_result()) {
          if (PQresultStatus(result.get()) == PGRES_FATAL_ERROR && !refusal) {
            refusal = error_of(result.get(), label);
          } else if (sink && !refusal) {
            sink(result.get());
          }
        }
      }
      require(PQresultStatus(next_result().get()) == PGRES_PIPELINE_SYNC);
    } catch (...) {
      handle_.reset();
      throw;
    }
    if (refusal) {
      throw sluice::Error(*refusal);
    }
  }

  sluice::Error error_of(const PGresult* result, std::string_view label) const {
    const char* state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    if (state == nullptr) {
      return error(ErrorKind::unavailable, label, PQresultErrorMessage(result));
    }
    std::string reason = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    if (const char* detail = PQresultErrorField(result, PG_DIAG_MESSAGE_DETAIL)) {
      reason.append(": ").append(detail);
    }
    // A COPY says there which of its lines it was.
    if (const char* context = PQresultErrorField(result, PG_DIAG_CONTEXT)) {
      reason.append(" (").append(context).append(")");
    }
    // 08P01 is a statement with a placeholder too many, and no trouble with the connection.
    return error(std::string_view(state) == "08P01" ? ErrorKind::invalid : kind_of_sql_state(state), label, reason);
  }

  PostgresHandle handle_;            // Null once it is lost; libpq allows that.
  std::vector<std::string> labels_;  // One for each unanswered command.
  std::size_t unanswered_bytes_ = 0;
  std::unordered_map<std::string, Prepared> prepared_;
  const std::string token_ = sluice::random_token();  // Keeps their names from those that another client has left.
  std::uint64_t names_ = 0;
  bool copying_ = false;
  bool has_shortened_limit_ = false;  // These two are of this transaction.
  bool has_savepoint_ = false;
  bool session_touched_ = false;
  std::uint64_t checks_ = 0;
};

}  // namespace

std::unique_ptr<Connection> connect_postgres(sluice::Host& host, const DataSource& source) {
  return std::make_unique<Postgres>(host, source);
}

}  // namespace database
