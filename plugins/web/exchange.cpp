#include "exchange.hpp"

#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>

namespace web {
namespace {

namespace http = boost::beast::http;
using ParseError = boost::beast::error_code;

constexpr std::size_t longest_head = std::size_t{32} << 10U;
constexpr std::size_t most_headers = 200;

std::string_view standard_view(boost::beast::string_view text) { return {text.data(), text.size()}; }

std::string hexadecimal(std::size_t number) {
  char digits[16];
  return {digits, std::to_chars(digits, std::end(digits), number, 16).ptr};
}

}  // namespace

class Exchange::Parser final : public http::basic_parser<true> {
 public:
  explicit Parser(Exchange& exchange) : exchange_(exchange) {
    header_limit(longest_head);
    body_limit(UINT64_MAX);
  }

  bool head_only = false;
  bool knows_chunks = true;  // It is not of HTTP/1.0.
  Sink sink;

 private:
  using Text = boost::beast::string_view;

  void on_request_impl(http::verb verb, Text name, Text whole_target, int version, ParseError& /*error*/) override {
    const std::string_view target = standard_view(whole_target);
    const auto mark = std::min(target.find('?'), target.size());
    head_only = verb == http::verb::head;
    knows_chunks = version > 10;
    exchange_.method = head_only ? "GET" : standard_view(name);
    exchange_.path = target.substr(0, mark);
    exchange_.query = target.substr(std::min(mark + 1, target.size()));
  }

  void on_field_impl(http::field field, Text name, Text value, ParseError& error) override {
    // Those that follow a body in chunks come too late to count.
    if (is_header_done()) {
      return;
    }
    if (head_size_ += name.size() + value.size(); ++fields_ > most_headers || head_size_ > longest_head) {
      error = http::error::header_limit;
      return;
    }
    std::string joined(exchange_.headers.get(standard_view(name)));
    joined += joined.empty() ? "" : field == http::field::cookie ? "; " : ", ";
    exchange_.headers.set({std::string(standard_view(name)), joined.append(standard_view(value))});
  }

  std::size_t on_body_impl(Text piece, ParseError& /*error*/) override {
    sink(standard_view(piece));
    return piece.size();
  }

  std::size_t on_chunk_body_impl(std::uint64_t /*left*/, Text piece, ParseError& error) override {
    return on_body_impl(piece, error);
  }

  void on_response_impl(int /*code*/, Text /*reason*/, int /*version*/, ParseError& /*error*/) override {}
  void on_header_impl(ParseError& /*error*/) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>& /*length*/, ParseError& /*error*/) override {}
  void on_chunk_header_impl(std::uint64_t /*size*/, Text /*extensions*/, ParseError& /*error*/) override {}
  void on_finish_impl(ParseError& /*error*/) override {}

  Exchange& exchange_;
  std::size_t fields_ = 0;
  std::size_t head_size_ = 0;
};

Exchange::Exchange(Channel& channel, std::string& unread, std::string address)
    : client(std::move(address)), channel_(channel), unread_(unread), parser_(std::make_unique<Parser>(*this)) {}

Exchange::~Exchange() = default;

void Exchange::parse_until(const std::function<bool()>& done) {
  std::size_t parsed = 0;
  while (!done()) {
    ParseError error = http::error::need_more;
    if (parsed < unread_.size()) {
      parsed += parser_->put(boost::asio::const_buffer(&unread_[parsed], unread_.size() - parsed), error);
    }
    if (error == http::error::header_limit ||
        (error == http::error::need_more && unread_.size() - parsed > longest_head)) {
      throw Refusal(431, "the headers are past the limit of 200, or of 32 KiB");
    }
    if (error == http::error::need_more) {
      char room[32768];
      unread_.erase(0, std::exchange(parsed, 0));
      unread_.append(room, channel_.read(room));
    } else if (error) {
      throw Refusal(400, "the request is not valid HTTP: " + error.message());
    }
  }
  unread_.erase(0, parsed);
}

void Exchange::read_head() {
  channel_.allow_time(false);
  closes_ = true;
  parse_until([&] { return parser_->is_header_done(); });
  if (const auto* coding = headers.find("Transfer-Encoding");
      coding != nullptr && !sluice::same_name(coding->value, "chunked")) {
    throw Refusal(501, "the only Transfer-Encoding that is understood is chunked");
  }
  closes_ = !parser_->keep_alive() || !parser_->knows_chunks;
}

void Exchange::read_body(std::uint64_t limit, const Sink& sink) {
  const auto check = [&](std::uint64_t size) {
    if (size > limit) {
      throw Refusal(413, "the body is larger than the limit of " + std::to_string(limit) + " bytes");
    }
  };
  check(parser_->content_length().value_or(0));
  if (const auto coding = headers.get("Content-Encoding"); !coding.empty() && !sluice::same_name(coding, "identity")) {
    throw Refusal(415, "send the body without a Content-Encoding");
  }
  if (!parser_->is_done() && sluice::same_name(headers.get("Expect"), "100-continue")) {
    channel_.write("HTTP/1.1 100 Continue\r\n\r\n");
  }
  std::uint64_t size = 0;
  parser_->sink = [&](std::string_view piece) {
    check(size += piece.size());
    sink(piece);
  };
  channel_.allow_time(true);
  parse_until([&] { return parser_->is_done(); });
}

std::string Exchange::head(int status, std::string_view type, std::string_view framing) {
  responding_ = true;
  closes_ |= !parser_->is_done();
  if (!type.empty()) {
    response_headers.set({"Content-Type", std::string(type)});
  }
  if (closes_) {
    response_headers.set({"Connection", "close"});
  }
  std::string text = "HTTP/1.1 " + std::to_string(status) + ' ' + std::string(status_text(status)) + "\r\n";
  for (const sluice::Header& header : response_headers) {
    text += header.name + ": " + header.value + "\r\n";
  }
  return text.append(framing) + "\r\n";
}

void Exchange::respond(int status, std::string_view type, std::string_view body) {
  const std::string length = status == 204 ? "" : "Content-Length: " + std::to_string(body.size()) + "\r\n";
  channel_.write(head(status, type, length).append(parser_->head_only ? "" : body));
  responded_ = true;
}

void Exchange::stream(std::string_view type, std::string_view piece) {
  std::string text = responding_ ? "" : head(200, type, parser_->knows_chunks ? "Transfer-Encoding: chunked\r\n" : "");
  if (!parser_->head_only && !piece.empty()) {
    parser_->knows_chunks ? text.append(hexadecimal(piece.size()) + "\r\n").append(piece).append("\r\n")
                          : text.append(piece);
  }
  channel_.write(text);
}

void Exchange::end_stream(std::string_view type) {
  stream(type, "");
  channel_.write(parser_->knows_chunks && !parser_->head_only ? "0\r\n\r\n" : "");
  responded_ = true;
}

bool Exchange::can_go_on() const { return responded_ && !closes_; }

std::string_view status_text(int status) {
  return standard_view(http::obsolete_reason(static_cast<http::status>(status)));
}

std::string percent_decode(std::string_view text) {
  std::string decoded;
  for (; !text.empty(); text.remove_prefix(1)) {
    auto byte = static_cast<std::uint8_t>(text[0]);
    if (byte == '%') {
      if (text.size() < 3 || std::from_chars(&text[1], text.data() + 3, byte, 16).ptr != text.data() + 3 || byte == 0) {
        throw Refusal(400, "the URL has a % that is no escape; write %25 for that character");
      }
      text.remove_prefix(2);
    }
    decoded += static_cast<char>(byte);
  }
  return decoded;
}

std::string percent_encode(std::string_view text) {
  std::string encoded;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool plain = byte < 0x80 && (std::isalnum(byte) != 0 || letter == '-' || letter == '_' || letter == '.');
    encoded += plain ? std::string(1, letter) : (byte < 16 ? "%0" : "%") + hexadecimal(byte);
  }
  return encoded;
}

}  // namespace web
