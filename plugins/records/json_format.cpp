// JSON and JSON Lines.
#include "characters.hpp"
#include "formats.hpp"
#include "lines.hpp"

namespace sluice::records {

void for_each_record(Run& run, const Body& json, const std::function<void(std::string_view)>& visit) {
  std::uint64_t number = 0;
  payload::read_json_items(json_source(run, json), [&](std::string_view item, std::uint64_t /*line*/) {
    ++number;
    try {
      visit(item);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::invalid) {
        throw;
      }
      throw invalid("record " + std::to_string(number) + ": " + error.what());
    }
  });
}

void JsonFormat::check(const ContentType& type) { check_text_options(type); }

// The caller parses the text anyway, and its errors then have the lines of the input.
void JsonFormat::decode(Run& run, const ContentType& type, const Body& body, const payload::Sink& json) {
  in_utf8(run, type, body).read(json);
}

void JsonFormat::records(Run& run, const ContentType& type, const Body& body, const RecordVisitor& visitor) {
  const Body text = in_utf8(run, type, body);
  if (!payload::is_json_list(json_source(run, text))) {
    payload::check_json(json_source(run, text));
    throw invalid("the JSON is no list, so it has no records; name a list in it, as in <ForEach In=\"body.lines\">");
  }
  visit_json_items(json_source(run, text), visitor, true);
}

void JsonFormat::encode(Run& run, const ContentType& type, const Body& json, std::string_view /*columns*/,
                        const payload::Sink& bytes) {
  payload::check_json(json_source(run, json));
  TextOutput output(type, bytes);
  json.read(std::ref(output));
  output.finish();
}

void JsonLinesFormat::check(const ContentType& type) { check_text_options(type); }

void JsonLinesFormat::records(Run& run, const ContentType& type, const Body& body, const RecordVisitor& visitor) {
  read_lines(feed_of(run, in_utf8(run, type, body)), [&](std::string_view line, std::uint64_t number) {
    if (trim(line).empty()) {
      return;
    }
    try {
      payload::check_json(payload::json_source(line), number);
    } catch (const Error& error) {
      return visit_unreadable(run, visitor, line_label(number), line, error.what());
    }
    visitor.record({.json = trim(line), .label = line_label(number)});
  });
}

void JsonLinesFormat::encode(Run& run, const ContentType& type, const Body& json, std::string_view /*columns*/,
                             const payload::Sink& bytes) {
  const std::string_view line_end = line_end_of(type);
  TextOutput output(type, bytes);
  for_each_record(run, json, [&](std::string_view item) {
    output(item);
    output(line_end);
  });
  output.finish();
}

}  // namespace sluice::records
