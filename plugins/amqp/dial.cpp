#include "dial.hpp"

#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>

namespace amqp {
namespace {

/// Gives 0, or an `errno`.
int connect_to(int socket, const addrinfo& address, const bridge::Account& account, const sluice::Source& source) {
  if (::connect(socket, address.ai_addr, address.ai_addrlen) != 0 && errno != EINPROGRESS) {
    return errno;
  }
  const auto deadline = bridge::Clock::now() + account.timeout;
  for (pollfd watched{socket, POLLOUT, 0}; ::poll(&watched, 1, 50) != 1;) {
    if (source.stopping() || bridge::Clock::now() > deadline) {
      return ETIMEDOUT;
    }
  }
  int outcome = 0;
  socklen_t size = sizeof outcome;
  return ::getsockopt(socket, SOL_SOCKET, SO_ERROR, &outcome, &size) == 0 ? outcome : errno;
}

}  // namespace

sluice::Descriptor dial(const bridge::Account& account, const sluice::Source& source) {
  addrinfo wanted{};
  wanted.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (const int code = ::getaddrinfo(account.server.c_str(), std::to_string(account.port).c_str(), &wanted, &found)) {
    throw sluice::unavailable(::gai_strerror(code));
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, freeaddrinfo);
  int outcome = 0;
  for (const addrinfo* address = found; address != nullptr; address = address->ai_next) {
    sluice::Descriptor socket(::socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    outcome = socket ? connect_to(socket.get(), *address, account, source) : errno;
    if (outcome == 0) {
      const int on = 1;
      ::setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
      return socket;
    }
  }
  throw sluice::unavailable(std::generic_category().message(outcome));
}

}  // namespace amqp
