#include "layout.hpp"

#include <sluice/content_type.hpp>
#include <sluice/text.hpp>
#include <sluice/truth.hpp>

#include "names.hpp"

namespace batch {
namespace {

using sluice::ContentType;

/// Empty if the CSV has none. A single line is taken for a record.
std::string header_line_of(const sluice::Body& csv, const ContentType& type) {
  if (sluice::same_name(type.option("header"), "absent") || sluice::to_truth(type.option("hasheader")) == false) {
    return "";
  }
  constexpr std::uint64_t longest = 65536;
  std::string start;
  csv.read([&](std::string_view piece) { start += piece; }, 0, longest);
  const std::string_view lines = sluice::trim(start);
  const std::size_t end = lines.find_first_of("\r\n");
  return end == std::string_view::npos ? "" : std::string(lines.substr(0, end));
}

}  // namespace

std::string layout_of(const Member& member) {
  ContentType type = ContentType::parse(member.headers.get(ContentType::header));
  std::string charset = sluice::lower(type.option("charset"));
  if (charset == "utf-8" || charset == "utf8" || charset == "us-ascii") {
    charset.clear();
  }
  if (type.media != "text/csv" && type.media != "text/tab-separated-values") {
    return charset;
  }
  type.options.remove("charset");
  return digest_of(charset, type.text(), header_line_of(member.body, type));
}

}  // namespace batch
