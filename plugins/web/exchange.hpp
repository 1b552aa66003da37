#pragma once

#include <functional>
#include <sluice/headers.hpp>

#include "channel.hpp"

namespace web {

/// A request that is answered with this status, and the message as its reason.
struct Refusal : std::runtime_error {
  Refusal(int code, const std::string& reason) : std::runtime_error(reason), status(code) {}

  int status;
};

using Sink = std::function<void(std::string_view)>;

/// One request of HTTP/1.1, and its response. Any call may throw a Hangup.
class Exchange {
 public:
  /// `unread` carries what has been received, and not yet parsed, from one exchange to the next.
  Exchange(Channel& channel, std::string& unread, std::string address);
  ~Exchange();

  /// Reads up to the body.
  void read_head();
  /// Returns only if the whole body has come, and is no longer than `limit`.
  void read_body(std::uint64_t limit, const Sink& sink);

  void respond(int status, std::string_view type = {}, std::string_view body = {});
  /// Sends a piece of a response with the status 200, whose length is not known. `end_stream` follows the last.
  void stream(std::string_view type, std::string_view piece);
  void end_stream(std::string_view type);

  bool responding() const { return responding_; }
  /// The request and the response are whole, and the client wants to send another.
  bool can_go_on() const;

  const std::string client;  ///< Its IP address.
  std::string method;        ///< GET for HEAD.
  std::string path;          ///< Still percent-encoded, as is the query.
  std::string query;
  sluice::Headers headers;  ///< Those that are repeated are joined.
  sluice::Headers response_headers;

 private:
  class Parser;

  void parse_until(const std::function<bool()>& done);
  std::string head(int status, std::string_view type, std::string_view framing);

  Channel& channel_;
  std::string& unread_;
  std::unique_ptr<Parser> parser_;
  bool responding_ = false;
  bool responded_ = false;
  bool closes_ = false;
};

std::string_view status_text(int status);

/// A Refusal if an escape is malformed, or gives a zero byte.
std::string percent_decode(std::string_view text);
/// Fit for a segment of a path.
std::string percent_encode(std::string_view text);

}  // namespace web
