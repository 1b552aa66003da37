// The bytes of one connection, plain or through TLS, with a deadline on every wait.
#pragma once

#include <openssl/types.h>

#include <memory>
#include <span>
#include <stdexcept>

#include "settings.hpp"

namespace web {

/// The client is gone or too slow, and can be told nothing more.
struct Hangup : std::runtime_error {
  Hangup() : std::runtime_error("the client went away, or was too slow") {}
};

using Tls = std::shared_ptr<SSL_CTX>;

/// Null without a certificate. Invalid if its files cannot be used.
Tls load_tls(const Settings& settings);

class Channel {
 public:
  /// `socket` does not block, and outlives this.
  Channel(int socket, const Tls& tls, milliseconds timeout);

  /// Gives the client the whole timeout for what comes next. So does each 8 KiB that it sends or takes after that, if
  /// `while_it_moves`: a large body may take long, but one that trickles may not.
  void allow_time(bool while_it_moves);
  /// At least one byte.
  std::size_t read(std::span<char> room);
  void write(std::string_view bytes);
  /// Ends the connection in such a way that a client which is still sending gets to read its answer.
  void finish();

 private:
  template <class Attempt>
  std::size_t transfer(short direction, Attempt attempt);

  int socket_;
  std::unique_ptr<SSL, void (*)(SSL*)> tls_;
  milliseconds timeout_;
  Clock::time_point deadline_;
  bool renews_ = false;
  std::size_t moved_ = 0;
};

}  // namespace web
