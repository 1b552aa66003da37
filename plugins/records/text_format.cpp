// Plain text: one string as a whole, and its lines as records.
#include <utility>

#include "characters.hpp"
#include "formats.hpp"
#include "lines.hpp"

namespace sluice::records {
namespace {

constexpr const char* advice = "set Encoding, such as windows-1252";

/// Gives the sink the text as UTF-8, in pieces of whole characters.
void read_text(Run& run, const ContentType& type, const Body& body, const payload::Sink& sink) {
  // A line of a file is read once for each item, and to set a converter up would cost more than all the rest.
  constexpr std::uint64_t short_text = 4096;
  if (body.size() <= short_text && charset_of(type) == payload::utf8) {
    if (const std::string text = body.text(short_text);
        payload::is_utf8(text) && !text.starts_with(payload::utf8_mark)) {
      return sink(text);
    }
  }
  payload::decode_text(
      feed_of(run, body), [&](std::string_view /*head*/) { return charset_of(type); }, advice, sink);
}

/// Writes a text with the line ends that the type asks for, or else with those that it has.
class LineEndOutput {
 public:
  LineEndOutput(const ContentType& type, const payload::Sink& bytes)
      : output_(type, bytes), line_end_(line_end_of(type, "")) {}

  void operator()(std::string_view text) {
    if (line_end_.empty()) {
      return output_(text);
    }
    std::string changed;
    for (const char letter : text) {
      const bool after_return = std::exchange(after_return_, letter == '\r');
      if (letter != '\r' && letter != '\n') {
        changed += letter;
      } else if (letter == '\r' || !after_return) {
        changed += line_end_;
      }
    }
    output_(changed);
  }

  void finish() { output_.finish(); }

 private:
  TextOutput output_;
  std::string_view line_end_;
  bool after_return_ = false;
};

}  // namespace

void TextFormat::check(const ContentType& type) { check_text_options(type); }

void TextFormat::decode(Run& run, const ContentType& type, const Body& body, const payload::Sink& json) {
  json("\"");
  read_text(run, type, body, [&](std::string_view piece) {
    std::string quoted;
    payload::append_json_string(quoted, piece);
    json(std::string_view(quoted).substr(1, quoted.size() - 2));
  });
  json("\"");
}

void TextFormat::records(Run& run, const ContentType& type, const Body& body, const RecordVisitor& visitor) {
  Body line = run.new_body();
  const auto text = [&](const payload::Sink& sink) { read_text(run, type, body, sink); };
  read_lines(text, [&](std::string_view content, std::uint64_t number) {
    line.assign(content);
    visitor.record({.body = &line, .headers = {{"ContentType", "text/plain"}}, .label = line_label(number)});
  });
}

void TextFormat::encode(Run& run, const ContentType& type, const Body& json, std::string_view /*columns*/,
                        const payload::Sink& bytes) {
  const bool is_list = payload::is_json_list(json_source(run, json));
  LineEndOutput output(type, bytes);
  for_each_record(run, json, [&](std::string_view item) {
    const std::string text = item.starts_with('"') ? payload::Json::parse(item).text : std::string(item);
    output(text);
    output(is_list && !text.ends_with('\n') ? "\n" : "");
  });
  output.finish();
}

void TextFormat::convert(Run& run, const ContentType& from, const Body& body, const ContentType& to,
                         const payload::Sink& bytes) {
  LineEndOutput output(to, bytes);
  read_text(run, from, body, std::ref(output));
  output.finish();
}

}  // namespace sluice::records
