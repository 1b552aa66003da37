// One client's connection, plain or through TLS, as a session that Poco's HTTP classes can read and write.
#pragma once

#include <Poco/Net/Context.h>
#include <Poco/Net/HTTPSession.h>

#include <atomic>

#include "exchange.hpp"

namespace web {

using Tls = Poco::Net::Context::Ptr;

/// Null without a certificate. Invalid if its files cannot be used.
Tls load_tls(const Settings& settings);

/// Poco's streams take the end of a connection for the end of a body. So no read from a channel ever reports an end:
/// it throws a Hangup. One thread reads and writes, and any other may call `is_late` and `cut`.
class Channel final : public Poco::Net::HTTPSession {
 public:
  /// The most that one `read` gives, and the longest head of a request.
  static constexpr int longest_piece = 32 << 10;

  Channel(const Poco::Net::StreamSocket& socket, const Tls& tls, milliseconds timeout);

  /// Gives the client the whole timeout for what it sends next. So does each 8 KiB that it sends after that, if
  /// `while_it_moves`: a large body may take long, but one that trickles may not.
  void allow_time(bool while_it_moves);

  /// Reads up to and including a line feed, but no more than `longest` bytes.
  std::string read_line(std::size_t longest);
  /// Reads at least one byte.
  int read(char* room, std::streamsize wanted) override;
  /// Writes all of it. The client has the whole timeout for each 8 KiB.
  int write(const char* bytes, std::streamsize size) override;
  void write(std::string_view bytes) { write(bytes.data(), std::ssize(bytes)); }
  /// Ends the connection in such a way that a client which is still sending gets to read its answer.
  void finish();

  /// True if the client will send nothing more. This does not wait.
  bool has_ended() const;
  /// True while a read or a write waits past its deadline. It goes on waiting until somebody calls `cut`.
  bool is_late() const { return waits_until_.load() < Clock::now(); }
  /// Makes reads (SHUT_RD), or reads and writes (SHUT_RDWR), throw a Hangup, also one that is waiting now.
  void cut(int direction) const;

 private:
  class Intake;

  template <class Transfer>
  int within_deadline(Transfer transfer);
  int take(void* room, int size);

  Poco::Net::StreamSocket tcp_;
  Poco::Net::StreamSocket stream_;  // The same socket, or TLS on top of it.
  const milliseconds timeout_;
  Clock::time_point deadline_;
  std::atomic<Clock::time_point> waits_until_ = Clock::time_point::max();
  bool renews_ = false;
  int since_renewal_ = 0;  // Bytes received since the deadline was set.
};

}  // namespace web
