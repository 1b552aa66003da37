#pragma once

#include <functional>
#include <memory>
#include <sluice/headers.hpp>
#include <stdexcept>

#include "settings.hpp"

namespace web {

class Channel;

/// The client is gone or too slow, and can be told nothing more.
struct Hangup : std::runtime_error {
  Hangup() : std::runtime_error("the client went away, or was too slow") {}
};

/// A request that is answered with this status, and the message as its reason.
struct Refusal : std::runtime_error {
  Refusal(int number, const std::string& reason, std::string_view name = {})
      : std::runtime_error(reason), status(number), code(name) {}

  int status;
  std::string_view code;  ///< A literal, where a client must tell refusals with one status apart.
};

using Sink = std::function<void(std::string_view)>;

/// One request of HTTP/1.1, and its response. Any call may throw a Hangup.
class Exchange {
 public:
  Exchange(Channel& channel, std::string address);
  ~Exchange();

  /// Reads up to the body.
  void read_head();
  /// Returns only if the whole body has come, and is no longer than `limit`.
  void read_body(std::uint64_t limit, const Sink& sink);

  void respond(int status, std::string_view type = {}, std::string_view body = {});
  /// The same for a body of this size, which `feed` hands to a sink in pieces.
  void respond(int status, std::string_view type, std::uint64_t size, const std::function<void(const Sink&)>& feed);
  /// Sends a piece of a response with the status 200, whose length is not known. `end_stream` follows the last; without
  /// it, the client can tell that the response was cut short.
  void stream(std::string_view type, std::string_view piece);
  void end_stream(std::string_view type);

  /// The client has closed the connection, or at least its own direction. This does not wait.
  bool has_left() const;
  bool responding() const { return responding_; }
  /// The request and the response are whole, and the client wants to send another.
  bool can_go_on() const { return responded_ && !closes_; }

  const std::string client;  ///< Its IP address.
  std::string method;        ///< GET for HEAD.
  std::string path;          ///< Still percent-encoded, as is the query.
  std::string query;
  sluice::Headers headers;  ///< Those that are repeated are joined.
  sluice::Headers response_headers;

 private:
  class Chunks;

  std::string read_head_line();
  void read_request_line();
  void read_fields();
  /// Reads the bytes that are still unread, of the body or of one chunk.
  void read_bytes(const Sink& sink);
  std::uint64_t read_chunk_size();
  std::string head(int status, std::string_view type);

  Channel& channel_;
  std::size_t head_size_ = 0;
  bool head_only_ = false;
  bool knows_chunks_ = true;  // The client speaks HTTP/1.1, and not 1.0.
  bool in_chunks_ = false;    // The request's body is.
  std::uint64_t unread_ = 0;  // Of a body that is not in chunks.
  std::unique_ptr<Chunks> response_chunks_;
  bool responding_ = false;
  bool responded_ = false;
  bool closes_ = true;
};

std::string_view status_text(int status);

/// A part of a URL as plain text. A Refusal if an escape is malformed, or gives a zero byte.
std::string decode_url_part(std::string_view text);

}  // namespace web
