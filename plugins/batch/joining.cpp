#include "joining.hpp"

#include <algorithm>
#include <array>
#include <sluice/body_reader.hpp>
#include <sluice/payload/charset.hpp>
#include <sluice/services/format.hpp>
#include <sluice/truth.hpp>

namespace batch {
namespace {

using sluice::Body;
using sluice::ContentType;
using sluice::payload::utf8_mark;

constexpr std::string_view json_lines_type = "application/jsonl";

/// These tell of one input, and would be wrong for a group, even for a group of one.
constexpr std::array<std::string_view, 8> own_headers{"SourceName", "DestinationName", "TransactionId", "FileSize",
                                                      "Checksum",   "ErrorReason",     "ErrorStep",     "ErrorKind"};

/// Few enough that the host can never refuse the headers of a group.
sluice::Headers headers_to_share(const sluice::Run& run) {
  constexpr std::size_t most = 200;
  constexpr std::size_t longest = 1024;
  sluice::Headers headers;
  for (const sluice::Header& header : run.headers()) {
    const auto is_it = [&](std::string_view name) { return sluice::same_name(name, header.name); };
    if (headers.size() < most && header.name.size() + header.value.size() <= longest &&
        std::ranges::none_of(own_headers, is_it)) {
      headers.add(header);
    }
  }
  return headers;
}

void require_json(sluice::Run& run, const Body& body) {
  const auto source = sluice::json_source(body);
  std::uint64_t done = 0;
  sluice::payload::check_json([&] {
    const std::string_view piece = source();
    run.progress(done += piece.size(), body.size());
    return piece;
  });
}

/// Senders do give JSON a type such as text/plain. But if it is no JSON, the type explains more than the syntax does.
void require_json_despite(sluice::Run& run, const Body& body, const ContentType& type) {
  try {
    require_json(run, body);
  } catch (const sluice::Error& error) {
    if (error.kind() != sluice::ErrorKind::invalid) {
      throw;
    }
    throw sluice::invalid(std::string(error.what()) + "; the input is " + type.media +
                          ", so put <Convert To=\"json\"/> before the Batch, or join lines");
  }
}

/// For a body without a ContentType.
bool holds_one_json_value(sluice::Run& run, const Body& body) {
  const std::string start(sluice::trim(sluice::bytes_at(body, 0, 64)));
  if (!start.starts_with('{') && !start.starts_with('[')) {
    return false;
  }
  try {
    require_json(run, body);
    return true;
  } catch (const sluice::Error& error) {
    if (error.kind() != sluice::ErrorKind::invalid) {
      throw;
    }
    return false;
  }
}

/// JSON has line ends only between its tokens. So to drop them, with the indentation, changes no digit and no escape.
Body on_one_line(const sluice::Run& run, const Body& json) {
  Body line = run.new_body();
  bool is_indenting = true;
  std::string kept;
  json.read([&](std::string_view piece) {
    kept.clear();
    for (const char letter : piece) {
      is_indenting = letter == '\n' || letter == '\r' || (is_indenting && (letter == ' ' || letter == '\t'));
      if (!is_indenting) {
        kept += letter;
      }
    }
    line.append(kept);
  });
  return line;
}

bool is_json_type(const ContentType& type) {
  return type.media == sluice::json_type || type.media == "text/json" || type.media.ends_with("+json");
}

/// The members have lost their byte-order marks, so the group gets one if the flow has asked for it.
bool asks_for_mark(const ContentType& type) { return sluice::to_truth(type.option("byteordermark")) == true; }

}  // namespace

Member member_from(sluice::Run& run, Join join) {
  const auto type = ContentType::parse(run.header(ContentType::header));
  const std::string start = sluice::bytes_at(run.body(), 0, utf8_mark.size());
  if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF") ||
      sluice::lower(type.option("charset")).starts_with("utf-16")) {
    throw sluice::invalid("a text in UTF-16 cannot be joined with others; convert it to UTF-8 first");
  }
  // A byte-order mark must not end up in the middle of the group.
  Member member{headers_to_share(run), run.new_body()};
  member.body.append(run.body(), start == utf8_mark ? utf8_mark.size() : 0);
  if (join == Join::json && !type.media.empty() && !is_json_type(type)) {
    require_json_despite(run, member.body, type);
  } else if (join == Join::json || is_json_type(type)) {
    require_json(run, member.body);
  } else if (!type.media.empty() || !holds_one_json_value(run, member.body)) {
    return member;
  }
  member.body = on_one_line(run, member.body);
  member.headers.set({std::string(ContentType::header), std::string(json_lines_type)});
  return member;
}

void Joiner::add(sluice::Headers headers, const Body& body) {
  sluice::Headers agreed;
  for (const sluice::Header& header : shared_) {
    if (const sluice::Header* other = headers.find(header.name); other != nullptr && other->value == header.value) {
      agreed.add(header);
    }
  }
  shared_ = count_ == 0 ? std::move(headers) : std::move(agreed);
  if (join_ == Join::json) {
    body_.append(count_ == 0 ? "[" : ",");
  } else if (count_ == 0 && asks_for_mark(ContentType::parse(shared_.get(ContentType::header)))) {
    body_.append(utf8_mark);
  }
  // The bytes are copied. To refer to them would keep a file open for each large member.
  char last = '\0';
  body.read([&](std::string_view piece) {
    body_.append(piece);
    last = piece.empty() ? last : piece.back();
  });
  if (join_ == Join::lines && last != '\n') {
    body_.append("\n");
  }
  ++count_;
}

Member Joiner::finish() {
  if (join_ == Join::json) {
    body_.append("]");
    shared_.set({std::string(ContentType::header), std::string(sluice::json_type)});
  } else if (const auto type = ContentType::parse(shared_.get(ContentType::header)); type.media.ends_with("xml")) {
    // Several documents in a row are not one.
    shared_.remove(ContentType::header);
  }
  return {std::move(shared_), body_};
}

std::string_view file_extension(const Member& joined) {
  const std::string media = ContentType::parse(joined.headers.get(ContentType::header)).media;
  if (media == sluice::json_type) {
    return ".json";
  }
  if (media == json_lines_type) {
    return ".jsonl";
  }
  return media == "text/csv" ? ".csv" : ".txt";
}

}  // namespace batch
