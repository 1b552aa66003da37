#include "exchange.hpp"

#include <fmt/format.h>

#include <sluice/base64.hpp>

#include "content_coding.hpp"
#include "redirect.hpp"

namespace sluice::http {
namespace {

constexpr std::size_t most_header_bytes = 256U << 10U;
constexpr std::size_t most_refusal_bytes = 64U << 10U;
constexpr std::size_t small_body = 16U << 10U;
constexpr std::size_t longest_complaint = 300;

/// Ends a response whose rest is not wanted.
struct Enough : std::exception {};

std::string header_line(const Header& header) {
  if (std::ranges::any_of(header.value, [](unsigned char byte) { return byte < ' ' && byte != '\t'; })) {
    throw invalid("the value for the request's header " + header.name + " has a control character in it");
  }
  // The first is libcurl's spelling of an empty one.
  return trim(header.value).empty() ? header.name + ';' : header.name + ": " + header.value;
}

std::vector<std::string> header_lines(const HttpAccount& site, const Request& request, const Hop& hop,
                                      const std::string& token) {
  Headers headers = request.headers;
  headers.add({"Accept-Encoding", "identity"});
  if (!token.empty()) {
    headers.add({"Authorization", "Bearer " + token});
  }
  if (hop.diverted) {
    headers.remove("If-None-Match");  // It names a version of another resource.
  }
  std::vector<std::string> lines{"Expect:"};
  for (const Header& header : headers) {
    if (hop.trusted || is_harmless(header.name)) {
      lines.push_back(header_line(header));
    }
  }
  if (site.has_proxy() && headers.find("Cache-Control") == nullptr) {
    lines.emplace_back("Cache-Control: no-cache");  // Or the proxy might answer with yesterday's document.
  }
  return lines;
}

std::vector<std::string> secrets_in(const HttpAccount& site, const std::string& token) {
  std::vector<std::string> secrets;
  // A token of a few letters would be found in every other word.
  if (token.size() >= 8) {
    secrets = {token, percent_encode(token)};
  }
  if (!site.password.empty()) {
    secrets.push_back(to_base64(site.user + ':' + site.password));
  }
  return secrets;
}

/// Puts a response together from what libcurl hands over.
class Receiver {
 public:
  Receiver(const transfer::Curl& curl, const transfer::RemoteConnection& owner, const Request& request, Response empty)
      : curl_(curl), owner_(owner), request_(request), response_(std::move(empty)) {}

  void take_line(std::string_view line) {
    heard_ += line.size();
    if (heard_ > most_header_bytes) {
      throw fault(ErrorKind::failed, "the headers are longer than 256 KiB");
    }
    if (response_.status != 0) {
      return;  // A trailer.
    }
    if (trim(line).empty()) {
      end_head();
    } else if (line.front() == ' ' || line.front() == '\t') {
      add_header(last_name_, trim(line), " ");
    } else if (const auto colon = line.find(':'); colon != std::string_view::npos) {
      last_name_ = line.substr(0, colon);
      add_header(last_name_, trim(line.substr(colon + 1)), ", ");
    }
  }

  void take_data(std::string_view piece) {
    if (!response_.good() && refusal_.append(piece).size() > most_refusal_bytes) {
      throw Enough();
    }
    if (response_.good() && request_.on_data) {
      request_.on_data(piece);
    }
  }

  Response finish(CURLcode code) {
    // A server that refuses or redirects an upload may hang up before all of it is sent. Its answer stands.
    if (response_.status == 0 || (code != CURLE_OK && response_.good())) {
      throw fault(ErrorKind::unavailable, code != CURLE_OK ? curl_.reason(code) : "the reply ends within its headers");
    }
    const auto sent = static_cast<std::uint64_t>(curl_.info<curl_off_t>(CURLINFO_SIZE_UPLOAD_T));
    if ((response_.status / 100 == 2 || response_.status == 303) && request_.body != nullptr &&
        sent < request_.body->size()) {
      throw fault(
          ErrorKind::unavailable,
          fmt::format("status {} came before the whole body was sent, so the server cannot have it", response_.status));
    }
    if (!refusal_.empty()) {
      response_.complaint = complaint();
    }
    return std::move(response_);
  }

 private:
  Error fault(ErrorKind kind, std::string_view reason) const {
    return owner_.error(kind, request_.method, request_.shown_path(), reason);
  }

  /// A server and its gateway may both send a header. Only in the lists of codings and links does a repeat count.
  void add_header(const std::string& name, std::string_view value, std::string_view separator) {
    std::string whole(response_.headers.get(name));
    const bool adds =
        !whole.empty() && (separator == " " || lower(name).ends_with("-encoding") || same_name(name, "Link"));
    response_.headers.set({name, adds ? whole.append(separator).append(value) : std::string(value)});
  }

  void end_head() {
    const auto status = curl_.info<long>(CURLINFO_RESPONSE_CODE);
    if (status < 200) {
      response_.headers = {};  // The real response is still to come.
      return;
    }
    response_.status = status;
    response_.allowed = std::ranges::count(request_.also_good, status) > 0;
    const bool chunked = lower(response_.headers.get("Transfer-Encoding")).ends_with("chunked");
    const bool empty = status == 204 || status == 205 || (response_.length() == 0 && !chunked);
    response_.framed =
        empty || chunked || response_.length() || curl_.info<long>(CURLINFO_HTTP_VERSION) >= CURL_HTTP_VERSION_2_0;
    if (empty) {
      response_.headers.remove("Content-Encoding");
    }
    if (response_.good() && request_.on_head && !request_.on_head(response_)) {
      throw Enough();
    }
  }

  /// As much of a refusal's body as can be decoded and is worth showing.
  std::string complaint() const {
    std::string text;
    const auto feed = [&](const transfer::Sink& sink) { sink(refusal_); };
    try {
      decode(response_.codings(), feed, {most_refusal_bytes, "a refusal"}, [&](auto piece) { text += piece; });
    } catch (const Error& error) {
      text = text.empty() ? error.what() : text;
    }
    return std::string(trim(response_.without_secrets(text).substr(0, longest_complaint)));
  }

  const transfer::Curl& curl_;
  const transfer::RemoteConnection& owner_;
  const Request& request_;
  Response response_;  // Its status is set once its headers have ended.
  std::string last_name_;
  std::string refusal_;
  std::size_t heard_ = 0;
};

}  // namespace

Response exchange(transfer::Curl& curl, transfer::RemoteConnection& owner, const Request& request, const Hop& hop,
                  const std::string& token) {
  const auto& site = static_cast<const HttpAccount&>(owner.account());
  curl.begin(hop.url, "http,https", site.authorities, site);
  if (hop.trusted && !site.user.empty()) {
    curl.set(CURLOPT_USERNAME, site.user.c_str());
    curl.set(CURLOPT_PASSWORD, site.password.c_str());
  }
  const auto headers = transfer::Curl::list(header_lines(site, request, hop, token));
  curl.set(CURLOPT_HTTPHEADER, headers.get());
  curl.set(CURLOPT_USERAGENT, "Sluice");
  curl.set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
  curl.set(CURLOPT_NOBODY, request.method == "HEAD" ? 1L : 0L);
  // libcurl stops an upload at any status from 300 on. A quick 303 can overtake a small body, and is no refusal.
  const bool small = request.body != nullptr && request.body->size() <= small_body;
  curl.set(CURLOPT_KEEP_SENDING_ON_ERROR, small ? 1L : 0L);

  Receiver receiver(curl, owner, request, {.hop = hop, .secrets = secrets_in(site, token)});
  try {
    return receiver.finish(curl.perform({[&](std::string_view line) { receiver.take_line(line); },
                                         [&](std::string_view piece) { receiver.take_data(piece); }, request.body}));
  } catch (const Enough&) {
    return receiver.finish(CURLE_OK);
  }
}

}  // namespace sluice::http
