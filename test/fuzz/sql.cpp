// A script gives the same statements however it is cut into pieces, and none of them hides a second one.
#include "database/numbers.hpp"
#include "database/script.hpp"
#include "database/written_values.hpp"
#include "target.hpp"

FUZZ_TARGET(input) {
  using namespace database;
  const auto dialect = static_cast<Dialect>(fuzz::take_choice(input, 6));
  const std::size_t piece = 1 + fuzz::take_choice(input, 16);
  const auto split = [&](std::size_t size, std::vector<Statement>& statements, std::string& rows) {
    return fuzz::accepts([&] {
      ScriptSplitter splitter(
          dialect, [&](Statement statement) { statements.push_back(std::move(statement)); },
          [&](std::string_view lines) { rows += lines; });
      for (std::size_t place = 0; place < input.size(); place += size) {
        splitter.add(input.substr(place, size));
      }
      splitter.finish();
    });
  };
  std::vector<Statement> whole;
  std::vector<Statement> pieced;
  std::string whole_rows;
  std::string pieced_rows;
  const bool accepted = split(input.size(), whole, whole_rows);
  REQUIRE(accepted == split(piece, pieced, pieced_rows));
  if (!accepted) {
    return;
  }
  REQUIRE(std::ranges::equal(whole, pieced, {}, &Statement::text, &Statement::text) && whole_rows == pieced_rows);
  for (const Statement& statement : whole) {
    // MySQL's DELIMITER can join statements. The blanks keep a byte-order mark or a Ctrl-Z from being taken for the
    // script's own.
    if (!is_mysql(dialect) && !statement.copies_in()) {
      REQUIRE(split_script(' ' + statement.text() + ' ', dialect).size() == 1);
    }
    std::vector<std::string> names;
    replace_named_placeholders(statement.text(), statement.dialect(), names);
    REQUIRE(names.size() >= statement.placeholders());
    for (const WrittenValue& value : written_values(statement, might_be_rounded)) {
      holds_exactly(dialect, "real", value.number, value.quoted);
    }
    statement.with_numbered_placeholders();
    statement.only_table();
    statement.subject();
    with_mysql_names(statement.text());
  }
}
