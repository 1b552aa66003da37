// Where a text is cut into pieces makes no difference to its lines.
#include "records/lines.hpp"

#include <vector>

#include "target.hpp"

namespace {

std::vector<std::string> lines_of(std::string_view text, std::size_t piece_size) {
  const auto feed = [&](const sluice::payload::Sink& sink) {
    for (std::size_t place = 0; place < text.size(); place += piece_size) {
      sink(text.substr(place, piece_size));
    }
  };
  std::vector<std::string> lines;
  sluice::records::read_lines(feed, [&](std::string_view line, std::uint64_t number) {
    lines.emplace_back(line);
    REQUIRE(number == lines.size() && line.find_first_of("\r\n") == std::string_view::npos);
  });
  return lines;
}

}  // namespace

FUZZ_TARGET(input) {
  const std::size_t piece_size = 1 + fuzz::take_choice(input, 8);
  REQUIRE(lines_of(input, piece_size) == lines_of(input, input.size() + 1));
}
