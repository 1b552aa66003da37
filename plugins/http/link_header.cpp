#include "link_header.hpp"

#include <sluice/content_type.hpp>

namespace sluice::http {
namespace {

/// The length of a link's parameters. They end at a comma that stands outside quotes.
std::size_t length_of_parameters(std::string_view text) {
  bool quoted = false;
  std::size_t place = 0;
  for (; place < text.size() && (quoted || text[place] != ','); ++place) {
    if (text[place] == '"') {
      quoted = !quoted;
    } else if (quoted && text[place] == '\\') {
      ++place;
    }
  }
  return std::min(place, text.size());
}

}  // namespace

std::string next_link(std::string_view header) {
  constexpr std::string_view between = ", \t";
  while (header.find_first_not_of(between) != std::string_view::npos) {
    header.remove_prefix(header.find_first_not_of(between));
    const auto end = header.find('>');
    if (header.front() != '<' || end == std::string_view::npos) {
      throw invalid("the response's Link header is not written as <URL>; rel=\"next\"");
    }
    const std::string_view url = header.substr(1, end - 1);
    header.remove_prefix(end + 1);
    // They are written as those of a media type are.
    const std::string_view parameters = header.substr(0, length_of_parameters(header));
    if (std::ranges::count(split(lower(ContentType::parse(parameters).option("rel")), " "), "next") > 0) {
      return std::string(url);
    }
    header.remove_prefix(parameters.size());
  }
  return "";
}

}  // namespace sluice::http
