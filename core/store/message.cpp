#include "store/message.hpp"

#include <fmt/format.h>

#include <sluice/record.hpp>

namespace sluice::core {
namespace {

bool fits_type(const Header& header) {
  switch (header.type) {
    case HeaderType::string:
      return true;
    case HeaderType::int32:
      return to_number<std::int32_t>(header.value).has_value();
    case HeaderType::int64:
      return to_number(header.value).has_value();
    case HeaderType::boolean:
      return header.value == "true" || header.value == "false";
    case HeaderType::real:
      return to_number<double>(header.value).has_value();
  }
  return false;
}

}  // namespace

Message read_message(const Rows& row) {
  return {.place = row.integer(0),
          .queue = row.text(1),
          .id = row.text(2),
          .kind = static_cast<sluice_kind>(row.integer(3)),
          .created = row.integer(4),
          .expires = row.integer(5),
          .headers = row.text(9),
          .body = {row.text(10), row.text(7), static_cast<std::uint64_t>(row.integer(8)),
                   static_cast<std::uint64_t>(row.integer(6))}};
}

void check_header(const Header& header) {
  if (header.name.empty()) {
    throw invalid("a header needs a name");
  }
  if (!fits_type(header)) {
    throw invalid(fmt::format("header {}: \"{}\" does not fit its type", header.name, header.value));
  }
}

std::string encode_headers(const Headers& headers) {
  constexpr std::size_t limit = std::size_t{1} << 20U;
  std::string encoded;
  encoded.reserve(headers.size() * 48);
  for (const Header& header : headers) {
    check_header(header);
    append_field(encoded, header.name);
    append_field(encoded, header.value);
    append_field(encoded, static_cast<int>(header.type));
  }
  if (encoded.size() > limit) {
    throw invalid(fmt::format("the headers take {} bytes, and the limit is {}", encoded.size(), limit));
  }
  return encoded;
}

std::vector<sluice_header> view_headers(std::string_view encoded) {
  std::vector<sluice_header> views;
  views.reserve(16);
  for (RecordReader fields(encoded); !fields.done();) {
    views.push_back({abi::str(fields.text()), abi::str(fields.text()), fields.number<sluice_header_type>()});
  }
  return views;
}

Headers decode_headers(std::string_view encoded) {
  const auto views = view_headers(encoded);
  return Headers(sluice_headers{views.data(), views.size()});
}

}  // namespace sluice::core
