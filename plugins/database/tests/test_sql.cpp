#include <catch2/catch.hpp>

#include "../sql.hpp"

using namespace database;
using Texts = std::vector<std::string>;

namespace {

Texts split_in_pieces(std::string_view script, Dialect dialect, std::size_t size) {
  Texts found;
  ScriptSplitter splitter(dialect, [&](std::string_view text) { found.emplace_back(text); });
  for (std::size_t place = 0; place < script.size(); place += size) {
    splitter.add(script.substr(place, size));
  }
  splitter.finish();
  return found;
}

void check_split(Dialect dialect, const Texts& statements) {
  std::string script = "\xef\xbb\xbf-- it's; a script\r\n;";
  for (const std::string& statement : statements) {
    script += statement + ";\r\n/* ; */";
  }
  for (std::size_t size = 1; size <= script.size(); ++size) {
    REQUIRE(split_in_pieces(script, dialect, size) == statements);
  }
}

}  // namespace

TEST_CASE("a script is cut at the same places however it arrives") {
  check_split(Dialect::sqlite, {"INSERT INTO [a;b] VALUES ('it''s;ok', 'x--y', '\\', `;`, \";\") /* /* ; */",
                                "CREATE TEMP TRIGGER t AFTER INSERT ON a BEGIN UPDATE b SET begin = new.end;"
                                " SELECT CASE WHEN 1 THEN 2 END; END",
                                "SELECT $a, 1 -- ;\n + $a"});
  check_split(Dialect::postgres, {"CREATE FUNCTION f() RETURNS text AS $f$ SELECT '$'; SELECT $$;$$ $f$ LANGUAGE sql",
                                  "SELECT E'\\';', a$b$, x[1], $1 /* /* ; */ ; */",
                                  "CREATE FUNCTION g() RETURNS int BEGIN ATOMIC SELECT CASE WHEN a THEN 1 END; END",
                                  "CREATE TRIGGER t AFTER UPDATE OF begin ON a EXECUTE FUNCTION f()",
                                  "CREATE RULE r AS ON INSERT TO a DO (SELECT 1; SELECT 2)"});
  check_split(Dialect::odbc, {"CREATE PROCEDURE p() BEGIN IF a THEN BEGIN b; END; END IF; c; END", "SELECT 1"});
}

TEST_CASE("a statement that would take over the transaction is refused with its line") {
  const std::string text = GENERATE("COMMIT", "/* */ end", "Rollback to x", "BEGIN", "PREPARE TRANSACTION 'a'",
                                    "set transaction read only", "ATTACH 'a' AS b", "CONNECT 'a'");
  CHECK_THROWS_WITH(split_script("SELECT 'COMMIT';\n" + text, Dialect::postgres),
                    Catch::StartsWith("line 2") && Catch::Contains("not allowed"));
}

TEST_CASE("a quote or comment that is never closed is refused with its line") {
  const std::string text = GENERATE("SELECT 'a;\n", "/* a;\n", "SELECT $a$;\n$$", "'");
  CHECK_THROWS_WITH(split_script("SELECT 1;\n" + text, Dialect::postgres),
                    Catch::StartsWith("line 2") && Catch::Contains("never closed"));
}

TEST_CASE("placeholders are found outside quotes and comments only") {
  const Statement statement("SELECT '?', \"?\", a ?? 'b' /* ? */ LIMIT?", Dialect::postgres);
  CHECK(statement.placeholders() == 1);
  CHECK(statement.with_numbered_placeholders() == "SELECT '?', \"?\", a ? 'b' /* ? */ LIMIT $1 ");
  Texts names;
  CHECK(replace_named_placeholders("a > :at::date AND ':b' = ?", Dialect::postgres, names) ==
        "a > ?::date AND ':b' = ?");
  CHECK(names == Texts{"at", ""});
}

TEST_CASE("a query names its table only if it has just one") {
  const auto table = [](const char* text) { return Statement(text, Dialect::sqlite).only_table(); };
  CHECK(table("select (select 1 from b), c from APP.\"a b\" where c") == "APP.\"a b\"");
  CHECK(table("SELECT * FROM a, b").empty());
  CHECK(table("SELECT * FROM a JOIN b").empty());
  CHECK(table("SELECT * FROM (SELECT 1)").empty());
  CHECK(table("SELECT 1").empty());
}
