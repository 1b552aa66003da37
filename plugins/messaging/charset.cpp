#include "charset.hpp"

#include <sluice/payload/charset.hpp>

namespace messaging {
namespace {

using sluice::payload::Converter;
using sluice::payload::utf8;

constexpr std::string_view conversion_advice = "check Encoding, or use TransferMode BINARY";

/// What the first `length` bytes of a text are replaced with.
struct Opening {
  std::string text;
  std::uint64_t length = 0;
};

/// The opening that UTF-8 text needs in `encoding`: no byte-order mark, and an XML declaration that names it.
Opening opening_for(const sluice::Body& text, const std::string& encoding) {
  constexpr std::string_view mark = sluice::payload::utf8_mark;
  constexpr std::uint64_t longest_declaration = 256;
  std::string head;
  text.read([&](std::string_view piece) { head += piece; }, 0, longest_declaration);
  const std::size_t start = head.starts_with(mark) ? mark.size() : 0;
  const std::size_t end = head.find("?>");
  if (head.compare(start, 6, "<?xml ") != 0 || end == std::string::npos) {
    return {"", start};
  }
  const std::size_t attribute = head.find("encoding");
  const bool declared = attribute < end;
  const std::size_t open = head.find_first_of("\"'", declared ? attribute : 0);
  const std::size_t close = open < end ? head.find(head[open], open + 1) : end;
  if (close >= end || (!declared && sluice::same_name(encoding, utf8))) {
    return {"", start};
  }
  if (declared) {
    return {head.substr(start, open + 1 - start) + encoding, close};
  }
  return {head.substr(start, close + 1 - start) + " encoding=" + sluice::in_quotes(encoding), close + 1};
}

/// Converts a text that begins with `opening`.
sluice::Body convert_body(sluice::Run& run, Converter converter, const Opening& opening, const sluice::Body& text) {
  sluice::Body output = run.new_body();
  const sluice::payload::Sink keep = [&](std::string_view piece) { output.append(piece); };
  converter.feed(opening.text, 0, keep);
  std::uint64_t offset = opening.length;
  const auto feed_piece = [&](std::string_view piece) {
    run.progress(offset, text.size());
    converter.feed(piece, offset, keep);
    offset += piece.size();
  };
  text.read(feed_piece, offset);
  converter.finish(keep);
  return output;
}

}  // namespace

void check_encoding(const std::string& encoding) { const Converter possible(utf8, encoding, ""); }

sluice::Body to_utf8(sluice::Run& run, const sluice::Body& text, const std::string& encoding) {
  const sluice::Body converted = convert_body(run, Converter(encoding, utf8, conversion_advice), {}, text);
  const Opening opening = opening_for(converted, utf8);
  sluice::Body result = run.new_body();
  result.append(opening.text);
  result.append(converted, opening.length);
  return result;
}

sluice::Body from_utf8(sluice::Run& run, const sluice::Body& text, const std::string& encoding) {
  return convert_body(run, Converter(utf8, encoding, conversion_advice), opening_for(text, encoding), text);
}

}  // namespace messaging
