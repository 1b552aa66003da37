#include "response_place.hpp"

#include <sluice/payload/body_field.hpp>
#include <sluice/payload/charset.hpp>
#include <sluice/payload/reply_charset.hpp>

namespace sluice::http {
namespace {

constexpr std::uint64_t longest_in_header = std::uint64_t{256} << 10U;

std::string text_in(const Response& response, const Body& answer, std::uint64_t limit) {
  if (answer.size() > limit) {
    throw invalid("the response is longer than " + std::to_string(limit >> 10U) + " KiB, which is too much for Into");
  }
  const std::string charset = payload::charset_in_type(response.headers.get("Content-Type"));
  std::string text;
  payload::decode_text([&](const payload::Sink& sink) { answer.read(sink); },
                       [&](std::string_view) { return charset.empty() ? payload::utf8 : charset; },
                       "Into takes only a response that is a text", [&](std::string_view piece) { text += piece; });
  return text;
}

/// A response of no known format is a text, and an empty one is null.
std::string json_in(Run& run, const Response& response, const Body& answer) {
  if (answer.size() == 0) {
    return "null";
  }
  if (const auto format = Format::find(run.host(), response.headers.get("Content-Type"))) {
    return format->decode(run, answer, payload::longest_for_field);
  }
  return payload::Json::of(text_in(response, answer, payload::longest_for_field)).dump();
}

}  // namespace

ResponsePlace::ResponsePlace(std::string_view into) : path_(split(into, ".")) {
  is_header_ = path_.size() == 2 && path_.front() == "header";
  const bool is_field = path_.size() >= 2 && path_.front() == "body";
  if ((!is_header_ && !is_field) || into.find_first_of("[]\"'() ") != std::string_view::npos) {
    throw invalid("Into: " + in_quotes(into) + " is neither header.NAME nor body.FIELD");
  }
  path_.erase(path_.begin());
}

void ResponsePlace::fill(Run& run, const Response& response, const Body& answer) const {
  if (is_header_) {
    const std::string text = text_in(response, answer, longest_in_header);
    response.require_no_secret(text, path_.front());
    run.set_header(path_.front(), text);
  } else {
    payload::set_body_field(run, path_, json_in(run, response, answer));
  }
}

}  // namespace sluice::http
