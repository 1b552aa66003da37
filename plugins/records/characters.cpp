#include "characters.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <sluice/body_reader.hpp>
#include <sluice/truth.hpp>
#include <utility>

namespace sluice::records {
namespace {

using namespace std::string_view_literals;

bool has_wide_mark(std::string_view head) {
  return head.starts_with("\xFF\xFE") || head.starts_with("\xFE\xFF") || head.starts_with("\0\0\xFE\xFF"sv);
}

}  // namespace

std::string charset_of(const ContentType& type) {
  const std::string_view given = type.option("charset");
  return given.empty() || same_name(given, "utf-8") || same_name(given, "utf8") ? payload::utf8 : std::string(given);
}

std::optional<bool> switch_of(const ContentType& type, std::string_view option) {
  const std::string_view given = type.option(option);
  if (!given.empty() && !to_truth(given)) {
    throw invalid(fmt::format("the option {} must be TRUE or FALSE", option));
  }
  return to_truth(given);
}

std::vector<std::string> names_in(const ContentType& type, std::string_view option) {
  std::vector<std::string> names;
  for (const std::string& name : split(type.option(option), ",")) {
    if (!trim(name).empty()) {
      names.emplace_back(trim(name));
    }
  }
  return names;
}

std::string_view line_end_of(const ContentType& type, std::string_view fallback) {
  const std::string_view given = type.option("lineend");
  if (given.empty()) {
    return fallback;
  }
  if (!same_name(given, "LF") && !same_name(given, "CRLF")) {
    throw invalid("LineEnd must be LF or CRLF");
  }
  return same_name(given, "LF") ? "\n" : "\r\n";
}

void check_text_options(const ContentType& type) {
  const payload::Converter possible(charset_of(type), payload::utf8, "");
  line_end_of(type);
  if (switch_of(type, "byteordermark") == true && !lower(charset_of(type)).starts_with("utf-")) {
    throw invalid(charset_of(type) + " has no byte-order mark");
  }
}

payload::Feed feed_of(Run& run, const Body& body) {
  return [&run, body](const payload::Sink& sink) {
    std::uint64_t done = 0;
    body.read([&](std::string_view piece) {
      run.progress(done, body.size());
      sink(piece);
      done += piece.size();
    });
  };
}

Body in_utf8(Run& run, const ContentType& type, const Body& body) {
  const std::string head = bytes_at(body, 0, 4);
  const std::string charset = charset_of(type);
  const bool has_mark = head.starts_with(payload::utf8_mark);
  if (!has_mark && charset == payload::utf8 && !has_wide_mark(head)) {
    return body;
  }
  Body text = run.new_body();
  if (has_mark) {
    text.append(body, payload::utf8_mark.size());
  } else {
    payload::decode_text(
        feed_of(run, body), [&](std::string_view /*head*/) { return std::string(charset); }, "is Encoding right?",
        [&](std::string_view piece) { text.append(piece); });
  }
  return text;
}

TextOutput::TextOutput(const ContentType& type, const payload::Sink& bytes)
    : bytes_(bytes), charset_(charset_of(type)) {
  if (charset_ != payload::utf8) {
    converter_.emplace(payload::utf8, charset_, "");
  }
  // A character set whose name leaves the byte order open is given its mark by the converter.
  const bool is_marked = same_name(charset_, "UTF-16") || same_name(charset_, "UTF-32");
  owes_mark_ = switch_of(type, "byteordermark").value_or(false) && !is_marked;
}

void TextOutput::operator()(std::string_view text) {
  if (std::exchange(owes_mark_, false)) {
    (*this)(payload::utf8_mark);
  }
  if (!converter_) {
    return bytes_(text);
  }
  std::string converted;
  try {
    converter_->feed(text, 0, [&](std::string_view piece) { converted += piece; });
  } catch (const Error&) {
    throw misfit(text);
  }
  bytes_(converted);
}

void TextOutput::finish() {
  if (converter_) {
    converter_->finish(bytes_);
  }
}

/// An offset into text that was never written would help nobody, so this finds the character itself.
Error TextOutput::misfit(std::string_view text) const {
  payload::Converter trial(payload::utf8, charset_, "");
  while (!text.empty()) {
    const auto length = static_cast<std::size_t>(std::countl_one(static_cast<unsigned char>(text.front())));
    const std::string_view character = text.substr(0, std::max<std::size_t>(length, 1));
    try {
      trial(character);
    } catch (const Error&) {
      return invalid(fmt::format("{} has no {}; choose another Encoding", charset_, in_quotes(character)));
    }
    text.remove_prefix(character.size());
  }
  return invalid("the text cannot be written in " + charset_);
}

}  // namespace sluice::records
