#include "armour.hpp"

#include <algorithm>

namespace openpgp {
namespace {

/// Drops the blanks before each line end of a text that comes in pieces.
class LineTrimmer {
 public:
  std::string operator()(std::string_view piece) {
    constexpr std::size_t longest_run = std::size_t{64} << 10U;
    std::string kept;
    kept.reserve(piece.size());
    for (const char byte : piece) {
      if ((byte == ' ' || byte == '\t') && blanks_.size() < longest_run) {
        blanks_ += byte;
        continue;
      }
      if (byte != '\r' && byte != '\n') {
        kept += blanks_;
      }
      blanks_.clear();
      kept += byte;
    }
    return kept;
  }

 private:
  std::string blanks_;
};

}  // namespace

sluice::Body without_trailing_blanks(sluice::Run& run, const sluice::Body& text, std::uint64_t offset) {
  sluice::Body tidy = run.new_body();
  LineTrimmer trim;
  std::uint64_t done = offset;
  const auto add = [&](std::string_view piece) {
    run.progress(done += piece.size(), text.size());
    tidy.append(trim(piece));
  };
  text.read(add, offset);
  return tidy;
}

std::vector<std::string> blocks_of(std::string_view file) {
  std::vector<std::string> blocks;
  // A binary key may quote an armour in a user's name. It has zero bytes, as no text has.
  const bool is_binary = file.find('\0') != std::string_view::npos;
  for (auto start = file.find(armour_start); !is_binary && start != std::string_view::npos;) {
    const auto last_line = std::min(file.find(armour_end, start), file.size());
    const auto dashes = file.find("-----", last_line + armour_end.size());
    const auto end = dashes == std::string_view::npos ? file.size() : dashes + 5;
    blocks.push_back(LineTrimmer()(file.substr(start, end - start)) + '\n');
    start = file.find(armour_start, end);
  }
  if (blocks.empty()) {
    blocks.emplace_back(file);
  }
  return blocks;
}

}  // namespace openpgp
