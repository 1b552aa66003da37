#include "sql.hpp"

#include <fmt/format.h>

#include <sluice/text.hpp>
#include <utility>

namespace database {

Statement::Statement(std::string text, Dialect dialect) : text_(std::move(text)), dialect_(dialect) {
  Tokens all = tokens();
  verb_ = all.peek();
  for (auto token = all.next(); !token.empty(); token = all.next()) {
    placeholders_ += token == "?" ? 1U : 0U;
  }
}

bool Statement::has(std::initializer_list<std::string_view> words) const {
  Tokens all = tokens();
  std::string_view before;
  for (auto token = all.next(); !token.empty(); before = token, token = all.next()) {
    // After the dot of `t.into`, any word is a name.
    if (is_one_of(token, words) && (before != "." || is({"set"}))) {
      return true;
    }
  }
  return false;
}

bool Statement::changes_rows_only() const { return is({"insert", "update", "delete", "merge", "replace", "with"}); }

bool Statement::makes_session_object() const {
  Tokens all = tokens();
  auto token = all.next();
  while (!token.empty() && token != "(" && !is_one_of(token, {"temp", "temporary", "pg_temp"}) && token[0] != '#') {
    token = all.next();
  }
  return is({"prepare", "declare", "pragma"}) || (is({"create"}) && !token.empty() && token != "(");
}

bool Statement::calls_procedure() const { return is({"call", "{", "exec", "execute"}); }

Commits Statement::commits() const {
  if (changes_rows_only() || is({"select", "(", "values", "show", "do", "use", "prepare", "deallocate"})) {
    return Commits::never;
  }
  if (is({"set"})) {
    const bool commits = has({"autocommit", "password", "role", "statement", "global", "persist", "sql_log_bin"});
    return commits ? Commits::always : Commits::never;
  }
  if (calls_procedure() || is({"begin", "if", "case", "while", "repeat", "loop", "for", "load"})) {
    return Commits::maybe;
  }
  Tokens all = tokens();
  all.next();
  if (is_mysql(dialect_) && is({"create", "drop"}) && is_one_of(all.next(), {"temporary"}) &&
      is_one_of(all.next(), {"table"})) {
    return Commits::never;
  }
  return Commits::always;
}

bool Statement::looks_like_query() const {
  const bool reads = is({"select", "with", "values", "table", "(", "show", "explain", "describe", "desc", "fetch"});
  // INTO makes a table, or has MySQL write a file, which it does even in a read-only transaction.
  if ((!reads && !calls_procedure()) || has({"into"})) {
    return false;
  }
  // MariaDB's EXECUTE IMMEDIATE runs any text, and its driver runs whatever stands between braces.
  if (is_mysql(dialect_) && !reads) {
    Tokens all = tokens();
    all.next();
    return is({"call"}) || (is({"{"}) && is_one_of(all.next(), {"call"}));
  }
  // These have read-only transactions, which find the rest.
  if (dialect_ == Dialect::postgres || is_mysql(dialect_)) {
    return true;
  }
  // SQL Server needs no semicolon between a query and the next statement. All these words are reserved there.
  if (dialect_ == Dialect::sql_server &&
      (has({"merge", "create", "alter", "drop", "truncate", "grant", "revoke", "deny", "dbcc", "backup", "restore"}) ||
       (reads && has({"exec", "execute"})))) {
    return false;
  }
  return !has({"insert", "update", "delete"});
}

bool Statement::copies_in() const {
  if (dialect_ != Dialect::postgres || !is({"copy"})) {
    return false;
  }
  Tokens all = tokens();
  all.next();
  // `COPY (SELECT * FROM stdin) TO ...` reads a table of that name.
  if (all.peek() == "(") {
    return false;
  }
  auto token = all.next();
  while (!token.empty() && !is_one_of(token, {"from", "to"})) {
    token = all.next();
  }
  return is_one_of(token, {"from"}) && is_one_of(all.next(), {"stdin"});
}

std::string Statement::subject() const {
  Tokens all = tokens();
  all.next();
  if (!is({"copy"}) &&
      !(is({"create", "alter", "drop", "lock", "insert"}) && is_one_of(all.next(), {"table", "tables", "into"}))) {
    return "";
  }
  auto name = all.next();
  while (is_one_of(name, {"if", "not", "exists", "only"})) {
    name = all.next();
  }
  while (all.peek() == ".") {
    all.next();
    name = all.next();
  }
  return is({"drop", "lock"}) && has({","}) ? "" : unquoted(name);
}

std::vector<std::string> Statement::changed_table() const {
  Tokens all = tokens();
  all.next();
  std::string_view before;
  auto token = all.next();
  while (is_one_of(token, {"low_priority", "high_priority", "delayed", "quick", "ignore", "into", "from"})) {
    before = std::exchange(token, all.next());
  }
  std::vector<std::string> name{unquoted(token)};
  while (all.peek() == ".") {
    all.next();
    name.push_back(unquoted(all.next()));
  }
  // An UPDATE or a DELETE of a join can leave its first table alone.
  const auto after = all.next();
  const bool updates = is({"update"}) && (is_one_of(after, {"set"}) || is_one_of(all.next(), {"set"}) ||
                                          (is_one_of(after, {"as"}) && is_one_of(all.next(), {"set"})));
  const bool deletes = is({"delete"}) && is_one_of(before, {"from"});
  return is({"insert", "replace"}) || updates || deletes ? name : std::vector<std::string>{};
}

std::string Statement::with_numbered_placeholders() const {
  int count = 0;
  return rewrite(text_, dialect_, [&](std::string_view token) {
    return token == "?" ? fmt::format(" ${} ", ++count) : std::string(token == "??" ? "?" : token);
  });
}

std::string Statement::only_table() const {
  Tokens all = tokens();
  int brackets = 0;
  auto token = all.next();
  for (; !token.empty() && (brackets > 0 || !sluice::same_name(token, "from")); token = all.next()) {
    brackets += token == "(" ? 1 : token == ")" ? -1 : 0;
  }
  all.next();
  const std::string_view table = all.rest_of_name();
  token = all.next();
  const bool alone = token.empty() || is_one_of(token, {";", "where", "order", "group", "limit", "fetch"});
  if (!alone || !is({"select"})) {
    return "";
  }
  return rewrite(table, dialect_, [](std::string_view part) {
    return part[0] == '`' || part[0] == '[' ? quote_name(unquoted(part)) : std::string(part);
  });
}

bool is_name(std::string_view text) {
  // SQLite has the quotes of all others.
  Tokens tokens(text, Dialect::sqlite);
  tokens.next();
  return tokens.rest_of_name() == text && tokens.unclosed() == Tokens::npos;
}

std::string replace_named_placeholders(std::string_view text, Dialect dialect, std::vector<std::string>& names) {
  return rewrite(text, dialect, [&](std::string_view token) -> std::string_view {
    if (token != "?" && (token.size() < 2 || token[0] != ':' || token[1] == ':')) {
      return token;
    }
    names.emplace_back(token.substr(1));
    return "?";
  });
}

std::string with_mysql_names(std::string_view text) {
  // A backslash in such a name is no escape.
  Tokens tokens(text, Dialect::mysql_without_escapes);
  if (!is_one_of(tokens.next(), {"insert"})) {
    return std::string(text);
  }
  auto token = tokens.next();
  while (!token.empty() && !is_one_of(token, {")", "values", "value", "select", "set", "with"})) {
    token = tokens.next();
  }
  const auto requote = [](std::string_view part) {
    return part.size() > 1 && part[0] == '"' && part.back() == '"' ? quote_name(unquoted(part), '`')
                                                                   : std::string(part);
  };
  return rewrite(text.substr(0, tokens.start()), Dialect::mysql_without_escapes, requote)
      .append(text.substr(tokens.start()));
}

}  // namespace database
