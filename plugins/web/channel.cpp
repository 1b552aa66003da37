#include "channel.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>

#include <sluice/error.hpp>

namespace web {
namespace {

void require_tls(bool succeeded, const std::string& what) {
  if (!succeeded) {
    const auto code = ERR_get_error();
    const char* reason = ERR_reason_error_string(code);
    ERR_clear_error();
    throw sluice::invalid(what + ": " +
                          (ERR_SYSTEM_ERROR(code) ? std::generic_category().message(ERR_GET_REASON(code))
                           : reason != nullptr    ? reason
                                                  : "OpenSSL refuses it"));
  }
}

}  // namespace

Tls load_tls(const Settings& settings) {
  if (!settings.secure()) {
    return nullptr;
  }
  ERR_clear_error();
  Tls tls(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  require_tls(tls && SSL_CTX_set_min_proto_version(tls.get(), TLS1_2_VERSION) == 1, "TLS cannot be set up");
  SSL_CTX_set_mode(tls.get(), SSL_MODE_ENABLE_PARTIAL_WRITE);
  // Without this, OpenSSL would ask at the terminal for the pass phrase of an encrypted key.
  SSL_CTX_set_default_passwd_cb(tls.get(), [](char*, int, int, void*) { return 0; });
  const std::string key = settings.key_file.empty() ? settings.certificate_file : settings.key_file;
  require_tls(SSL_CTX_use_certificate_chain_file(tls.get(), settings.certificate_file.c_str()) == 1,
              "cannot read a certificate in PEM form from " + settings.certificate_file.native());
  require_tls(SSL_CTX_use_PrivateKey_file(tls.get(), key.c_str(), SSL_FILETYPE_PEM) == 1 &&
                  SSL_CTX_check_private_key(tls.get()) == 1,
              "cannot read the certificate's key, in PEM form and not encrypted, from " + key);
  return tls;
}

Channel::Channel(int socket, const Tls& tls, milliseconds timeout)
    : socket_(socket), tls_(tls ? SSL_new(tls.get()) : nullptr, SSL_free), timeout_(timeout) {
  if (tls && (!tls_ || SSL_set_fd(tls_.get(), socket) != 1)) {
    throw Hangup();
  }
  if (tls_) {
    SSL_set_accept_state(tls_.get());
  }
}

void Channel::allow_time(bool while_it_moves) {
  deadline_ = Clock::now() + timeout_;
  renews_ = while_it_moves;
  moved_ = 0;
}

template <class Attempt>
std::size_t Channel::transfer(short direction, Attempt attempt) {
  constexpr std::size_t progress = 8192;
  while (Clock::now() < deadline_) {
    ERR_clear_error();
    const auto result = attempt();
    if (result > 0) {
      if (moved_ += static_cast<std::size_t>(result); renews_ && moved_ >= progress) {
        allow_time(true);
      }
      return static_cast<std::size_t>(result);
    }
    pollfd awaited{socket_, direction, 0};
    if (tls_) {
      const int reason = SSL_get_error(tls_.get(), static_cast<int>(result));
      if (reason != SSL_ERROR_WANT_READ && reason != SSL_ERROR_WANT_WRITE) {
        break;
      }
      awaited.events = reason == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT;
    } else if (result == 0 || (errno != EAGAIN && errno != EINTR)) {
      break;
    }
    const auto left = std::chrono::ceil<milliseconds>(deadline_ - Clock::now());
    ::poll(&awaited, 1, static_cast<int>(std::max(left, milliseconds()).count()));
  }
  throw Hangup();
}

std::size_t Channel::read(std::span<char> room) {
  return transfer(POLLIN, [&]() -> ssize_t {
    return tls_ ? SSL_read(tls_.get(), room.data(), static_cast<int>(room.size()))
                : ::recv(socket_, room.data(), room.size(), 0);
  });
}

void Channel::write(std::string_view bytes) {
  constexpr std::size_t at_a_time = std::size_t{1} << 20U;
  allow_time(true);
  while (!bytes.empty()) {
    const std::size_t size = std::min(bytes.size(), at_a_time);
    bytes.remove_prefix(transfer(POLLOUT, [&]() -> ssize_t {
      return tls_ ? SSL_write(tls_.get(), bytes.data(), static_cast<int>(size))
                  : ::send(socket_, bytes.data(), size, MSG_NOSIGNAL);
    }));
  }
}

void Channel::finish() {
  if (tls_) {
    SSL_shutdown(tls_.get());
    tls_.reset();
  }
  ::shutdown(socket_, SHUT_WR);
  // To close with bytes unread would reset the connection, and the client would lose what it has yet to read.
  deadline_ = Clock::now() + std::min<milliseconds>(timeout_, std::chrono::seconds(2));
  renews_ = false;
  try {
    for (char ignored[16384];;) {
      read(ignored);
    }
  } catch (const Hangup&) {
    return;
  }
}

}  // namespace web
