#include "lines.hpp"

#include <algorithm>
#include <sluice/payload/charset.hpp>
#include <utility>

namespace sluice::records {

void read_lines(const payload::Feed& text, const LineVisitor& visit) {
  constexpr std::size_t longest_line = std::size_t{16} << 20U;
  std::string line;
  std::uint64_t number = 1;
  bool after_return = false;
  const auto end_line = [&] {
    // Files that were joined keep their byte-order marks.
    visit(std::string_view(line).substr(line.starts_with(payload::utf8_mark) ? payload::utf8_mark.size() : 0),
          number++);
    line.clear();
  };
  text([&](std::string_view piece) {
    while (!piece.empty()) {
      if (std::exchange(after_return, false) && piece.front() == '\n') {
        piece.remove_prefix(1);
        continue;
      }
      const auto* end = std::ranges::find_if(piece, [](char letter) { return letter == '\n' || letter == '\r'; });
      if (line.append(piece.begin(), end).size() > longest_line) {
        throw invalid(line_label(number) + " is longer than 16 MiB");
      }
      if (end == piece.end()) {
        return;
      }
      after_return = *end == '\r';
      piece = {end + 1, piece.end()};
      end_line();
    }
  });
  // Old tills end a file with Ctrl-Z, which is no line.
  if (!line.empty() && line != "\x1A") {
    end_line();
  }
}

}  // namespace sluice::records
