// Our reader takes what another parser takes, in pieces as at once, and what it writes reads back the same.
#include <nlohmann/json.hpp>
#include <sluice/payload/json.hpp>

#include "target.hpp"

FUZZ_TARGET(input) {
  using namespace sluice::payload;
  const std::size_t piece_size = 1 + fuzz::take_choice(input, 16);
  std::string written;
  const bool is_json = fuzz::accepts([&] { written = Json::parse(input).dump(); });
  std::string_view rest = input;
  const JsonSource pieces = [&] {
    const std::string_view piece = rest.substr(0, piece_size);
    rest.remove_prefix(piece.size());
    return piece;
  };
  std::string items;
  bool is_list = false;
  const auto add = [&](std::string_view item, std::uint64_t /*line*/) {
    items.append(items.empty() ? "" : ",") += item;
  };
  REQUIRE(fuzz::accepts([&] { is_list = read_json_items(pieces, add); }) == is_json);
  // The two parsers differ in their limits for a number's size and for depth, and in what a zero byte means.
  const bool is_comparable = input.size() < deepest_json && input.find_first_of({"eE\0", 3}) == std::string_view::npos;
  REQUIRE(!is_comparable || nlohmann::json::accept(input) == is_json);
  if (is_json) {
    REQUIRE(written == (is_list ? '[' + items + ']' : items));
    REQUIRE(is_json_list(json_source(input)) == is_list);
    REQUIRE(Json::parse(written).dump() == written);
    REQUIRE(!is_comparable || nlohmann::json::parse(input) == nlohmann::json::parse(written));
  }
}
