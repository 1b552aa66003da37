// As much of SQL as it takes to tell what kind of work a statement does, and where its placeholders are.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sql_tokens.hpp"

namespace database {

/// The most bytes in one statement, or in one row of values.
constexpr std::size_t longest_item = std::size_t{32} << 20U;

/// Whether a statement ends the transaction, in a database such as MySQL or Oracle, which commits at CREATE TABLE.
enum class Commits { never, maybe, always };

/// One statement, in which each `?` outside quotes and comments stands for a value.
class Statement {
 public:
  Statement(std::string text, Dialect dialect);

  const std::string& text() const { return text_; }
  Dialect dialect() const { return dialect_; }
  std::size_t placeholders() const { return placeholders_; }
  Tokens tokens() const { return {text_, dialect_}; }

  /// Whether its first word is one of these.
  bool is(std::initializer_list<std::string_view> verbs) const { return is_one_of(verb_, verbs); }
  /// Whether one of these stands anywhere outside quotes and comments.
  bool has(std::initializer_list<std::string_view> words) const;

  /// True if it can change rows only, and so leaves nothing behind in its session.
  bool changes_rows_only() const;

  /// True if it names something that lasts as long as its session: a temporary table, a cursor or a prepared statement.
  bool makes_session_object() const;

  Commits commits() const;
  bool calls_procedure() const;

  /// False if its text alone shows that it is no query, or that it writes.
  bool looks_like_query() const;

  /// True for PostgreSQL's `COPY ... FROM stdin`, whose rows follow it.
  bool copies_in() const;

  /// The table that it creates, alters, drops, locks or inserts into, without schema and quotes. Empty for other
  /// statements, and for one that lists several tables.
  std::string subject() const;

  /// The parts of the name, without quotes, of the one table whose rows it changes. Empty if its text does not tell.
  std::vector<std::string> changed_table() const;

  /// As PostgreSQL wants it: with $1, $2 and so on, and `?` for `??`.
  std::string with_numbered_placeholders() const;

  /// The table of `SELECT ... FROM table`, with the quotes of standard SQL. Empty for a query of any other shape.
  std::string only_table() const;

 private:
  std::string text_;
  Dialect dialect_;
  std::size_t placeholders_ = 0;
  std::string verb_;
};

/// Copies a text, with `replace(token)` in place of each token.
template <class Replace>
std::string rewrite(std::string_view text, Dialect dialect, Replace replace) {
  std::string result;
  std::size_t copied = 0;
  Tokens tokens(text, dialect);
  for (auto token = tokens.next(); !token.empty(); token = tokens.next()) {
    result.append(text.substr(copied, tokens.start() - copied)).append(replace(token));
    copied = tokens.end();
  }
  return result.append(text.substr(copied));
}

/// Whether it is one name, such as `a."b c"`, in the quotes of any dialect.
bool is_name(std::string_view text);

/// Writes `?` for each `:name`, and lists the names in order, with an empty one for each `?` that was there.
std::string replace_named_placeholders(std::string_view text, Dialect dialect, std::vector<std::string>& names);

/// The format XPDINTEG_DBXML writes `INSERT INTO "a" ("b")` for any database, and MySQL would take those names for
/// texts. This gives them MySQL's quotes, and leaves all else as it is.
std::string with_mysql_names(std::string_view text);

}  // namespace database
