#include "execution.hpp"

#include <fmt/format.h>

#include <sluice/payload/charset.hpp>

#include "lasting_work.hpp"
#include "rounding_check.hpp"
#include "rows_xml.hpp"
#include "script.hpp"

namespace database {
namespace {

namespace payload = sluice::payload;

/// Gives the sink the script, as UTF-8 if it has a byte-order mark.
void read_script(const sluice::Body& body, bool any_bytes, const payload::Sink& sink) {
  std::string head;
  body.read([&](std::string_view piece) { head += piece.substr(0, 2 - head.size()); });
  if (any_bytes && head != "\xff\xfe" && head != "\xfe\xff") {
    return body.read(sink);
  }
  payload::decode_text([&](const payload::Sink& bytes) { body.read(bytes); },
                       [](std::string_view) { return payload::utf8; }, "save the SQL as UTF-8", sink);
}

/// Reads the <sql> of one <statement> after the other.
class Statements {
 public:
  Statements(Dialect dialect, const DataSource& source)
      : dialect_(dialect), marker_table_(source.marker_table.substr(source.marker_table.rfind('.') + 1)) {}

  /// Nothing for one that makes or fills the marker table, as in the dump of a database that Sluice has written to.
  std::optional<Statement> next(std::string_view sql) {
    label_ = fmt::format("statement {}", ++count_);
    Statement statement = parse(sql);
    dialect_.follow(statement);
    if (!sluice::same_name(marker_table_, "NONE") && sluice::same_name(statement.subject(), marker_table_)) {
      return std::nullopt;
    }
    return statement;
  }

  const std::string& label() const { return label_; }

 private:
  Statement parse(std::string_view sql) const {
    const Dialect dialect = dialect_.now();
    // Its rows are in the <row> elements. The server takes no second statement with it.
    if (is_one_of(Tokens(sql, dialect).next(), {"copy"})) {
      if (Statement copy(std::string(sql), dialect); copy.copies_in() && !copy.has({";"})) {
        return copy;
      }
    }
    try {
      return is_mysql(dialect) ? one_statement(with_mysql_names(sql), dialect) : one_statement(sql, dialect);
    } catch (const sluice::Error& error) {
      throw sluice::invalid(label_ + ": " + error.what());
    }
  }

  ScriptDialect dialect_;
  std::string marker_table_;
  std::string label_;
  std::uint64_t count_ = 0;
};

/// Reads all of the document before any of it is run, since that may be for good.
Commits survey(const sluice::Body& body, Statements statements) {
  Commits most = Commits::never;
  const auto look = [&](std::string_view sql) {
    if (const auto statement = statements.next(sql)) {
      most = std::max(most, statement->commits());
    }
  };
  read_rows(body, Document::dbxml, {.row = [](Row) {}, .statement = look, .end_of_statement = [] {}});
  return most;
}

/// Runs the statements of one <dbxml>.
class Execution {
 public:
  Execution(sluice::Run& run, Transaction& transaction, Statements statements, bool promised_once)
      : run_(run), transaction_(transaction), statements_(std::move(statements)), promised_once_(promised_once) {}

  /// Returns the words for the history.
  std::string run() {
    read_rows(run_.body(), Document::dbxml,
              {.row = [&](Row values) { take_row(values); },
               .statement = [&](std::string_view sql) { begin_statement(sql); },
               .end_of_statement = [&] { end_statement(); }});
    transaction_.check();
    const std::string left_out = fmt::format("{} on the marker table left out, ", left_out_);
    return fmt::format("{}{} executed", left_out_ > 0 ? left_out : "", executed_);
  }

 private:
  void begin_statement(std::string_view sql) {
    rows_ = 0;
    statement_ = statements_.next(sql);
    if (!statement_) {
      ++left_out_;
      return;
    }
    if (promised_once_) {
      require_rollback(transaction_, *statement_, statements_.label());
    }
    rounding_.emplace(transaction_, *statement_, statements_.label());
    copies_ = statement_->copies_in();
    if (copies_) {
      transaction_.connection().begin_copy(*statement_, statements_.label());
    }
  }

  void take_row(Row values) {
    if (!statement_) {
      return;
    }
    if (!copies_) {
      return execute(values);
    }
    for (const Column& lines : values) {
      rounding_->check_lines(lines.value, statements_.label());
      transaction_.connection().copy(lines.value);
      expect_statement(run_, transaction_.connection().source());
      run_.progress(executed_, 0);
    }
  }

  void execute(Row values) {
    ++rows_;
    const std::string label = statements_.label() + (values.empty() ? "" : fmt::format(", row {}", rows_));
    if (!values.empty() && values.size() != statement_->placeholders()) {
      throw sluice::invalid(
          fmt::format("{} has {} columns for {} placeholders", label, values.size(), statement_->placeholders()));
    }
    check_order(values, label);
    rounding_->check_row(values, label);
    expect_statement(run_, transaction_.connection().source());
    transaction_.execute(*statement_, values, label);
    if (++executed_ % 256 == 0) {
      run_.progress(executed_, 0);
    }
  }

  /// Values are bound by their places, so a row that names them in another order would go into the wrong columns.
  void check_order(Row values, const std::string& label) {
    if (rows_ == 1) {
      names_.clear();
      std::ranges::transform(values, std::back_inserter(names_),
                             [](const Column& one) { return std::string(one.name); });
    }
    for (std::size_t place = 0; place < std::min(values.size(), names_.size()); ++place) {
      const std::string_view name = values[place].name;
      if (!name.empty() && name != names_[place] && std::ranges::count(names_, name) > 0) {
        throw sluice::invalid(label + " has the column " + sluice::in_quotes(name) +
                              " in another place than row 1; columns are bound in their order");
      }
    }
  }

  void end_statement() {
    if (statement_ && copies_) {
      transaction_.connection().end_copy(statements_.label());
      ++executed_;
    } else if (statement_ && rows_ == 0 && statement_->placeholders() == 0) {
      execute({});
    }
  }

  sluice::Run& run_;
  Transaction& transaction_;
  Statements statements_;
  bool promised_once_;
  std::optional<Statement> statement_;
  std::optional<RoundingCheck> rounding_;
  bool copies_ = false;
  std::vector<std::string> names_;  // Of the columns in the statement's first row.
  std::uint64_t rows_ = 0;
  std::uint64_t executed_ = 0;
  std::uint64_t left_out_ = 0;
};

}  // namespace

void require_rollback(Transaction& transaction, const Statement& statement, std::string_view label) {
  if (!transaction.connection().can_roll_back(statement)) {
    throw error_at(transaction.connection().source(), sluice::ErrorKind::failed, label,
                   "this step writes exactly once, and its table cannot roll back; give the table ENGINE=InnoDB, or "
                   "set MarkerTable to NONE to write at least once");
  }
}

std::uint64_t script_to_dbxml(sluice::Run& run, const DataSource& source) {
  const Dialect dialect = Transaction::traits(run, source).dialect;
  const sluice::Body statements = run.new_body();
  RowsWriter writer(statements, Document::dbxml);
  std::uint64_t count = 0;
  ScriptSplitter splitter(
      dialect,
      [&](const Statement& statement) {
        writer.statement(statement.text());
        writer.row({});
        ++count;
      },
      [&](std::string_view lines) { writer.row(std::array{Column::text(lines)}); });
  // These dumps tell the server their own character set, and MySQL's have the bytes of a BLOB between quotes. The
  // server refuses what does not fit.
  const bool any_bytes = source.driver() == Driver::postgres || is_mysql(dialect);
  read_script(run.body(), any_bytes, [&](std::string_view piece) { splitter.add(piece); });
  splitter.finish();
  if (count == 0) {
    throw sluice::invalid("the script has no SQL statement");
  }
  writer.finish();
  run.body().assign(statements);
  return count;
}

void execute_dbxml(sluice::Run& run, const Destination& destination) {
  const DataSource& source = destination.source;
  const Traits traits = Transaction::traits(run, source);
  const Statements statements(traits.dialect, source);
  const Commits commits = traits.commits_by_itself ? survey(run.body(), statements) : Commits::never;
  if (commits != Commits::never && destination.promised_once) {
    throw sluice::invalid("this step writes exactly once, so its input cannot give it a statement that " + source.uri +
                          " may commit by itself");
  }
  Transaction& transaction = Transaction::enlist_to_write(run, source, commits);
  std::string done;
  const bool lasts =
      transaction.watch(run, [&] { done = Execution(run, transaction, statements, destination.promised_once).run(); });
  if (lasts && destination.promised_once) {
    run.host().shared<LastingWork>().found_at(source);
  }
  run.trace(done + " in " + source.uri + (lasts ? ", at least once: the database cannot roll that back" : ""));
}

}  // namespace database
