// Any text is read or refused as invalid, and a row that was read is the same after it has been written.
#include <algorithm>
#include <sluice/csv/reader.hpp>

#include "target.hpp"

namespace {

using namespace sluice::csv;

void require_round_trip(const Cells& cells, char delimiter, Quoting quoting) {
  // The marks of joined files are dropped at the start of a row.
  if (cells.front().starts_with("\xEF\xBB\xBF") || std::ranges::count(cells, "\x1A") > 0) {
    return;
  }
  std::vector<Cells> rows;
  RowParser parser({.delimiter = delimiter, .quoting = quoting, .keeps_quoted_blanks = true},
                   [&](CsvRow& row) { rows.push_back(row.cells); });
  parser.feed(csv_row(cells, delimiter, quoting) + "\r\n");
  parser.finish();
  REQUIRE(rows.size() == 1 && rows.front() == cells);
}

}  // namespace

FUZZ_TARGET(input) {
  const std::size_t choice = fuzz::take_choice(input, 8);
  const Quoting quoting = (choice & 1U) != 0 ? Quoting::backslash : Quoting::doubled;
  CsvSettings settings{.is_for_steps = (choice & 2U) != 0};
  settings.quoting = (choice & 1U) != 0 ? std::optional(quoting) : std::nullopt;
  CsvReader reader(settings, (choice & 4U) != 0 ? Fields{{"sku"}, {"note", true}} : Fields());
  std::vector<Cells> rows;
  const auto keep = [&](const CsvRow& row) { rows.push_back(row.cells); };
  if (fuzz::accepts([&] {
        reader.read(
            sluice::payload::feed_of(input), [](const Cells&) {}, keep);
      })) {
    for (const Cells& cells : rows) {
      require_round_trip(cells, reader.delimiter(), quoting);
    }
  }
}
