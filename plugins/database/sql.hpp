// As much of SQL as it takes to tell where statements end, and where their placeholders are.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace database {

enum class Dialect { sqlite, postgres, odbc };

/// The most bytes in one statement, or in one row of values.
constexpr std::size_t longest_item = std::size_t{32} << 20U;

/// One statement, in which each `?` outside quotes and comments stands for a value.
class Statement {
 public:
  Statement(std::string text, Dialect dialect);

  const std::string& text() const { return text_; }
  std::size_t placeholders() const { return placeholders_; }

  /// True if it can change rows only, and so leaves nothing behind in its session.
  bool changes_rows_only() const;

  /// True if it names something that lasts as long as its session: a temporary table, a cursor or a prepared statement.
  bool makes_session_object() const;

  /// As PostgreSQL wants it: with $1, $2 and so on, and `?` for `??`.
  std::string with_numbered_placeholders() const;

  /// The table of `SELECT ... FROM table`, as it is spelt. Empty for a query of any other shape.
  std::string only_table() const;

 private:
  std::string text_;
  Dialect dialect_;
  std::size_t placeholders_ = 0;
  std::string verb_;
};

/// Cuts a script that arrives in pieces into statements, and refuses those that would take over the transaction.
class ScriptSplitter {
 public:
  using Sink = std::function<void(std::string_view statement)>;

  ScriptSplitter(Dialect dialect, Sink sink) : dialect_(dialect), sink_(std::move(sink)) {}

  void add(std::string_view piece);
  void finish() { split(true); }

 private:
  void split(bool at_end);

  Dialect dialect_;
  Sink sink_;
  std::string rest_;
  std::size_t line_ = 1;       // Of the start of rest_.
  std::size_t next_look_ = 4;  // A long statement is scanned again only when it has doubled.
  bool begun_ = false;
};

std::vector<Statement> split_script(std::string_view script, Dialect dialect);

/// Invalid unless the text is just one statement.
Statement one_statement(std::string_view text, Dialect dialect);

/// Writes `?` for each `:name`, and lists the names in order, with an empty one for each `?` that was there.
std::string replace_named_placeholders(std::string_view text, Dialect dialect, std::vector<std::string>& names);

/// In double quotes, so that it can be any text.
std::string quote_name(std::string_view name);

}  // namespace database
