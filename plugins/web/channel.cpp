#include "channel.hpp"

#include <Poco/Net/SecureStreamSocket.h>
#include <Poco/Net/StreamSocketImpl.h>
#include <fmt/format.h>
#include <openssl/err.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <sluice/error.hpp>

namespace web {
namespace {

namespace net = Poco::Net;

/// A client gets more time for each this many bytes that it moves.
constexpr int progress = 8 << 10;

}  // namespace

Tls load_tls(const Settings& settings) {
  if (!settings.secure()) {
    return nullptr;
  }
  net::Context::Params params;
  params.certificateFile = settings.certificate_file;
  params.privateKeyFile = settings.key_file.empty() ? settings.certificate_file : settings.key_file;
  params.verificationMode = net::Context::VERIFY_NONE;  // Clients log in with a password.
  params.cipherList = "DEFAULT";
  params.dhUse2048Bits = true;
  std::string reason = "they do not belong together";
  try {
    ERR_clear_error();
    Tls tls = new net::Context(net::Context::TLS_SERVER_USE, params);
    tls->requireMinimumProtocol(net::Context::PROTO_TLSV1_2);
    if (SSL_CTX_check_private_key(tls->sslContext()) == 1) {
      return tls;
    }
  } catch (const Poco::Exception& error) {
    reason = error.message();
  }
  ERR_clear_error();
  throw sluice::invalid(
      fmt::format("cannot use the certificate in {} with the key in {}, which must both be in PEM form "
                  "and not encrypted: {}",
                  params.certificateFile, params.privateKeyFile, reason));
}

/// What the session has for its socket. Poco fills the session's buffer from this, and so through `take`.
class Channel::Intake final : public net::StreamSocketImpl {
 public:
  explicit Intake(Channel& channel) : channel_(channel) {}

  using StreamSocketImpl::receiveBytes;
  int receiveBytes(void* room, int size, int /*flags*/) override { return channel_.take(room, size); }

 private:
  Channel& channel_;
};

Channel::Channel(const net::StreamSocket& socket, const Tls& tls, milliseconds timeout)
    : HTTPSession(net::StreamSocket(new Intake(*this))), tcp_(socket), stream_(socket), timeout_(timeout) {
  if (tls) {
    stream_ = net::SecureStreamSocket::attach(socket, tls);  // The handshake is part of the first read.
  }
}

void Channel::allow_time(bool while_it_moves) {
  deadline_ = Clock::now() + timeout_;
  renews_ = while_it_moves;
  since_renewal_ = 0;
}

/// A timeout on the socket would start again with each byte, so a client could trickle for ever. The deadline is
/// published instead, and the listener cuts the connection once it has passed.
template <class Transfer>
int Channel::within_deadline(Transfer transfer) {
  int moved = 0;
  waits_until_ = deadline_;
  try {
    moved = is_late() ? 0 : transfer();
  } catch (const Poco::Exception&) {
    moved = 0;
  }
  waits_until_ = Clock::time_point::max();
  if (moved <= 0) {
    throw Hangup();
  }
  return moved;
}

int Channel::take(void* room, int size) {
  const int received = within_deadline([&] { return stream_.receiveBytes(room, size); });
  since_renewal_ += received;
  if (renews_ && since_renewal_ >= progress) {
    allow_time(true);
  }
  return received;
}

std::string Channel::read_line(std::size_t longest) {
  std::string line;
  while (line.size() < longest && !line.ends_with('\n')) {
    line += static_cast<char>(get());
  }
  return line;
}

int Channel::read(char* room, std::streamsize wanted) {
  return HTTPSession::read(room, std::min<std::streamsize>(wanted, longest_piece));
}

int Channel::write(const char* bytes, std::streamsize size) {
  for (std::streamsize sent = 0; sent < size;) {
    const auto piece = static_cast<int>(std::min<std::streamsize>(size - sent, progress));
    allow_time(false);
    sent += within_deadline([&] { return stream_.sendBytes(bytes + sent, piece); });
  }
  return static_cast<int>(size);
}

void Channel::finish() {
  if (stream_.secure()) {
    // On a socket that blocks, Poco would end both directions along with TLS.
    tcp_.setBlocking(false);
    stream_.shutdown();
    tcp_.setBlocking(true);
  }
  tcp_.shutdownSend();
  // To close with bytes unread would reset the connection, and the client would lose what it has yet to read.
  deadline_ = Clock::now() + std::min<milliseconds>(timeout_, std::chrono::seconds(2));
  try {
    for (std::array<char, progress> ignored{};;) {
      within_deadline([&] { return tcp_.receiveBytes(ignored.data(), progress); });
    }
  } catch (const Hangup&) {
    return;
  }
}

bool Channel::has_ended() const {
  pollfd state{tcp_.impl()->sockfd(), POLLRDHUP, 0};
  return ::poll(&state, 1, 0) > 0;
}

void Channel::cut(int direction) const { ::shutdown(tcp_.impl()->sockfd(), direction); }

}  // namespace web
