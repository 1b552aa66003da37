// A script gives the same statements however it is cut into pieces, and none of them hides a second one.
#include "database/sql.hpp"

#include "target.hpp"

FUZZ_TARGET(input) {
  using namespace database;
  const auto dialect = static_cast<Dialect>(fuzz::take_choice(input, 3));
  const std::size_t piece = 1 + fuzz::take_choice(input, 16);
  std::vector<Statement> whole;
  std::vector<std::string> pieced;
  const bool accepted = fuzz::accepts([&] { whole = split_script(input, dialect); });
  const bool accepted_in_pieces = fuzz::accepts([&] {
    ScriptSplitter splitter(dialect, [&](std::string_view statement) { pieced.emplace_back(statement); });
    for (std::size_t place = 0; place < input.size(); place += piece) {
      splitter.add(input.substr(place, piece));
    }
    splitter.finish();
  });
  REQUIRE(accepted == accepted_in_pieces);
  if (!accepted) {
    return;
  }
  REQUIRE(std::ranges::equal(whole, pieced, {}, &Statement::text));
  for (const Statement& statement : whole) {
    // The blank keeps a byte-order mark from being taken for the script's.
    REQUIRE(split_script(' ' + statement.text(), dialect).size() == 1);
    std::vector<std::string> names;
    replace_named_placeholders(statement.text(), dialect, names);
    REQUIRE(names.size() >= statement.placeholders());
    statement.with_numbered_placeholders();
    statement.only_table();
  }
}
