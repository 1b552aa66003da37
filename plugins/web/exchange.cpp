#include "exchange.hpp"

#include <Poco/Net/HTTPChunkedStream.h>
#include <Poco/Net/HTTPRequest.h>
#include <Poco/Net/HTTPResponse.h>
#include <fmt/format.h>

#include <array>
#include <charconv>
#include <sluice/percent.hpp>
#include <sstream>
#include <utility>

#include "channel.hpp"

namespace web {
namespace {

namespace net = Poco::Net;

constexpr std::size_t most_headers = 200;
constexpr std::string_view line_end = "\r\n";

Refusal not_http(std::string_view reason) { return {400, fmt::format("the request is not valid HTTP: {}", reason)}; }

Refusal head_too_large() { return {431, "the headers are past the limit of 200, or of 32 KiB"}; }

bool is_token(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char letter) {
    return letter > ' ' && letter < '\x7f' && std::string_view("\"(),/:;<=>?@[\\]{}").find(letter) == std::string::npos;
  });
}

bool is_control(unsigned char letter) { return (letter < ' ' && letter != '\t') || letter == 0x7f; }

}  // namespace

/// Poco's writer of chunks, without the stream around it. That would write the last chunk in its destructor, also for a
/// response that has failed half way.
class Exchange::Chunks final : public net::HTTPChunkedStreamBuf {
 public:
  using HTTPChunkedStreamBuf::HTTPChunkedStreamBuf;
  using HTTPChunkedStreamBuf::writeToDevice;
};

Exchange::Exchange(Channel& channel, std::string address) : client(std::move(address)), channel_(channel) {}

Exchange::~Exchange() = default;

void Exchange::read_head() {
  channel_.allow_time(false);
  read_request_line();
  read_fields();
  const auto* coding = headers.find("Transfer-Encoding");
  if (coding != nullptr && !sluice::same_name(coding->value, "chunked")) {
    throw Refusal(501, "the only Transfer-Encoding that is understood is chunked");
  }
  in_chunks_ = coding != nullptr;
  if (const auto* length = headers.find("Content-Length")) {
    const auto size = sluice::to_number<std::uint64_t>(length->value);
    if (!size || in_chunks_) {
      throw not_http("Content-Length must be one number, and cannot come with Transfer-Encoding");
    }
    unread_ = *size;
  }
  const auto options = sluice::split(sluice::lower(headers.get("Connection")), ", \t");
  // A body in chunks may be refused before its end, and the rest must not be taken for the next request.
  closes_ = in_chunks_ || !knows_chunks_ || std::ranges::count(options, "close") > 0;
}

/// Gives the line without its end.
std::string Exchange::read_head_line() {
  std::string line = channel_.read_line(Channel::longest_piece - head_size_);
  head_size_ += line.size();
  if (!line.ends_with('\n')) {
    throw head_too_large();
  }
  if (line.ends_with(line_end)) {
    line.resize(line.size() - line_end.size());
  }
  if (std::ranges::any_of(line, is_control)) {
    throw not_http("a line has a control character, or does not end in CR LF");
  }
  return line;
}

void Exchange::read_request_line() {
  net::HTTPRequest request;
  try {
    std::istringstream line(read_head_line() + "\r\n\r\n");
    request.read(line);
  } catch (const Poco::Exception& error) {
    throw not_http(error.message());
  }
  knows_chunks_ = request.getVersion() != net::HTTPMessage::HTTP_1_0;
  if (knows_chunks_ && request.getVersion() != net::HTTPMessage::HTTP_1_1) {
    throw not_http("the version is neither HTTP/1.1 nor HTTP/1.0");
  }
  head_only_ = request.getMethod() == net::HTTPRequest::HTTP_HEAD;
  method = head_only_ ? net::HTTPRequest::HTTP_GET : request.getMethod();
  const std::string& target = request.getURI();
  const auto mark = target.find('?');
  path = target.substr(0, mark);
  query = mark != std::string::npos ? target.substr(mark + 1) : "";
}

/// Fields become the headers of messages, so they must arrive as they were sent. Poco's reader is not used for them:
/// it decodes values as if they were mail ("a=?b" becomes "ab"), skips malformed lines, and refuses values over 8 KiB.
void Exchange::read_fields() {
  std::size_t count = 0;
  for (std::string line = read_head_line(); !line.empty(); line = read_head_line()) {
    if (++count > most_headers) {
      throw head_too_large();
    }
    const auto colon = line.find(':');
    const std::string name = line.substr(0, colon);
    if (colon == std::string::npos || !is_token(name)) {
      throw not_http("a header is not written as Name: value");
    }
    std::string value(headers.get(name));
    if (headers.find(name) != nullptr) {
      value += sluice::same_name(name, "Cookie") ? "; " : ", ";
    }
    headers.set({name, value.append(sluice::trim(std::string_view(line).substr(colon + 1)))});
  }
}

void Exchange::read_body(std::uint64_t limit, const Sink& sink) {
  const auto check = [&](std::uint64_t size) {
    if (size > limit) {
      throw Refusal(413, fmt::format("the body is larger than the limit of {} bytes", limit));
    }
  };
  check(unread_);
  if (const auto coding = headers.get("Content-Encoding"); !coding.empty() && !sluice::same_name(coding, "identity")) {
    throw Refusal(415, "send the body without a Content-Encoding");
  }
  if ((in_chunks_ || unread_ > 0) && sluice::same_name(headers.get("Expect"), "100-continue")) {
    channel_.write("HTTP/1.1 100 Continue\r\n\r\n");
  }
  channel_.allow_time(true);
  if (!std::exchange(in_chunks_, false)) {
    return read_bytes(sink);
  }
  for (std::uint64_t total = 0; (unread_ = read_chunk_size()) > 0;) {
    check(unread_);
    total += unread_;
    check(total);
    read_bytes(sink);
    if (channel_.read_line(line_end.size()) != line_end) {
      throw not_http("a chunk does not have the size that it gives");
    }
  }
  while (!read_head_line().empty()) {
    // Fields may follow the last chunk. They are ignored, but the request is whole only once they have ended.
  }
}

void Exchange::read_bytes(const Sink& sink) {
  for (std::array<char, Channel::longest_piece> room{}; unread_ > 0;) {
    const auto wanted = static_cast<std::streamsize>(std::min<std::uint64_t>(unread_, room.size()));
    const auto size = static_cast<std::size_t>(channel_.read(room.data(), wanted));
    unread_ -= size;
    sink({room.data(), size});
  }
}

/// Poco's reader of chunks is not used: it takes a malformed size, such as "0 3", for the end of the body.
std::uint64_t Exchange::read_chunk_size() {
  const std::string line = channel_.read_line(Channel::longest_piece);
  const std::string_view digits = sluice::trim(std::string_view(line).substr(0, line.find(';')));
  std::uint64_t size = 0;
  const auto [end, failure] = std::from_chars(digits.begin(), digits.end(), size, 16);
  if (failure != std::errc() || end != digits.end() || !line.ends_with(line_end)) {
    throw not_http("a chunk does not begin with its size");
  }
  return size;
}

std::string Exchange::head(int status, std::string_view type) {
  responding_ = true;
  closes_ = closes_ || unread_ > 0;
  net::HTTPResponse response(net::HTTPMessage::HTTP_1_1, static_cast<net::HTTPResponse::HTTPStatus>(status));
  for (const sluice::Header& header : response_headers) {
    response.set(header.name, header.value);
  }
  if (!type.empty()) {
    response.setContentType(std::string(type));
  }
  if (closes_) {
    response.set("Connection", "close");
  }
  std::ostringstream text;
  text.exceptions(std::ios::badbit);
  response.write(text);
  return text.str();
}

void Exchange::respond(int status, std::string_view type, std::string_view body) {
  if (status != 204 && status != 304) {
    response_headers.set({"Content-Length", fmt::to_string(body.size())});
  }
  channel_.write(head(status, type).append(head_only_ ? "" : body));
  responded_ = true;
}

void Exchange::respond(int status, std::string_view type, std::uint64_t size,
                       const std::function<void(const Sink&)>& feed) {
  response_headers.set({"Content-Length", fmt::to_string(size)});
  channel_.write(head(status, type));
  if (!head_only_) {
    feed([&](std::string_view piece) { channel_.write(piece); });
  }
  responded_ = true;
}

bool Exchange::has_left() const { return channel_.has_ended(); }

void Exchange::stream(std::string_view type, std::string_view piece) {
  if (!responding_) {
    if (knows_chunks_) {
      response_chunks_ = std::make_unique<Chunks>(channel_, std::ios::out);
      response_headers.set({"Transfer-Encoding", "chunked"});
    }
    channel_.write(head(200, type));
  }
  if (head_only_ || piece.empty()) {
    return;
  }
  if (response_chunks_) {
    response_chunks_->writeToDevice(piece.data(), std::ssize(piece));
  } else {
    channel_.write(piece);
  }
}

void Exchange::end_stream(std::string_view type) {
  stream(type, "");
  if (response_chunks_ && !head_only_) {
    response_chunks_->close();
  }
  responded_ = true;
}

std::string_view status_text(int status) {
  return net::HTTPResponse::getReasonForStatus(static_cast<net::HTTPResponse::HTTPStatus>(status));
}

std::string decode_url_part(std::string_view text) {
  std::string decoded = sluice::percent_decode(text);
  if (sluice::has_stray_percent(text) || decoded.find('\0') != std::string::npos) {
    throw Refusal(400, "the URL has a % that is no escape; write %25 for that character");
  }
  return decoded;
}

}  // namespace web
