#include "syslog.hpp"

#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

namespace events {
namespace {

/// The time-out covers connecting too, and is shorter than the host's patience when it stops.
sluice::Descriptor connected_socket(int type, const sockaddr* address, socklen_t length) {
  sluice::Descriptor socket(::socket(address->sa_family, type | SOCK_CLOEXEC, 0));
  const timeval patience{3, 0};
  ::setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  return ::connect(socket.get(), address, length) == 0 ? std::move(socket) : sluice::Descriptor();
}

/// A field of the header: printable ASCII without blanks.
std::string header_field(std::string_view text, std::size_t longest) {
  std::string field(text.substr(0, longest));
  std::ranges::replace_if(
      field, [](unsigned char code) { return code <= ' ' || code > '~'; }, '_');
  return field.empty() ? "-" : field;
}

}  // namespace

void ToSyslog::describe(sluice::Spec<ToSyslog>& spec) {
  spec.name("SLUICE_EVENTS_TO_SYSLOG").summary("Sends events to a syslog server.").at_least_once();
  spec.details("While the server is down, they wait. Over UDP, one that is lost on the way is not noticed.");
  describe_forwarder(spec);
  spec.param("Address", &ToSyslog::address_)
      .required()
      .help("`tcp://HOST[:PORT]` or `udp://HOST[:PORT]` (RFC 5424), or the path of a local socket such as `/dev/log`.");
  spec.param("Format", &ToSyslog::format_).choices({"TEXT", "CBE"}).help("The event's sentence, or its whole XML.");
  spec.param("Facility", &ToSyslog::facility_)
      .choices({"LOCAL0", "LOCAL1", "LOCAL2", "LOCAL3", "LOCAL4", "LOCAL5", "LOCAL6", "LOCAL7", "USER", "DAEMON"})
      .help("The facility of syslog.");
}

void ToSyslog::configure(sluice::Host& host) {
  Forwarder::configure(host);
  server_ = sluice::trim(address_);
  const std::string scheme = sluice::lower(server_.substr(0, 6));
  bool valid = server_.starts_with('/') && server_.size() < sizeof(sockaddr_un::sun_path);
  if (scheme == "udp://" || scheme == "tcp://") {
    transport_ = scheme == "udp://" ? Transport::udp : Transport::tcp;
    server_.erase(0, scheme.size());
    if (const auto colon = server_.rfind(':'); colon != std::string::npos && !server_.ends_with(']')) {
      port_ = server_.substr(colon + 1);
      server_.erase(colon);
    }
    if (server_.starts_with('[') && server_.ends_with(']')) {
      server_ = server_.substr(1, server_.size() - 2);
    }
    valid = !server_.empty() && server_.find_first_of("/@[] ") == std::string::npos &&
            sluice::to_number<std::uint16_t>(port_).value_or(0) != 0;
  }
  if (!valid) {
    throw sluice::invalid("Address must be tcp://HOST[:PORT], udp://HOST[:PORT], or the absolute path of a socket");
  }
}

bool ToSyslog::next(sluice::Run& run) {
  const std::string location = run.host().location_id();
  return forward(run, UINT64_MAX, [&](const KeptEvent& event, const CommonBaseEvent& cbe) {
    if (source->stopping()) {
      throw sluice::unavailable("the adapter is stopping");
    }
    send(packet(event, cbe, location));
  });
}

std::string ToSyslog::packet(const KeptEvent& event, const CommonBaseEvent& cbe, const std::string& location) const {
  const int facility = facility_ == Facility::user     ? 1
                       : facility_ == Facility::daemon ? 3
                                                       : 16 + static_cast<int>(facility_);
  const int level = cbe.severity >= 60   ? 2
                    : cbe.severity >= 40 ? 3
                    : cbe.severity >= 30 ? 4
                    : cbe.severity >= 20 ? 5
                                         : 6;
  std::string text = '<' + std::to_string(facility * 8 + level) + '>';
  if (transport_ == Transport::local) {
    text += "sluice: ";
  } else {
    text +=
        "1 " + event.time + ' ' + header_field(location, 255) + " sluice - " + header_field(event.topic, 32) + " - ";
  }
  const auto id = event.properties.get("TransactionId");
  text += format_ == Format::cbe ? cbe.xml
                                 : plain_text((id.empty() ? "" : '[' + std::string(id) + "] ") + cbe.message, 2000);
  // A datagram that is too long would be refused for ever.
  constexpr std::size_t longest_datagram = 60'000;
  return transport_ == Transport::tcp ? std::to_string(text.size()) + ' ' + text : text.substr(0, longest_datagram);
}

void ToSyslog::connect() {
  socket_ = {};
  if (transport_ == Transport::local) {
    sockaddr_un local{AF_UNIX, {}};
    server_.copy(local.sun_path, sizeof local.sun_path - 1);
    socket_ = connected_socket(SOCK_DGRAM, reinterpret_cast<const sockaddr*>(&local), sizeof local);
  } else {
    addrinfo wanted{};
    wanted.ai_socktype = transport_ == Transport::tcp ? SOCK_STREAM : SOCK_DGRAM;
    addrinfo* found = nullptr;
    if (const int code = ::getaddrinfo(server_.c_str(), port_.c_str(), &wanted, &found); code != 0) {
      throw sluice::unavailable("cannot find " + server_ + ": " + ::gai_strerror(code));
    }
    const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, ::freeaddrinfo);
    for (; found != nullptr && !socket_; found = found->ai_next) {
      socket_ = connected_socket(found->ai_socktype, found->ai_addr, found->ai_addrlen);
    }
  }
  if (!socket_) {
    throw sluice::unavailable(sluice::system_error("reach", address_, errno == EINPROGRESS ? ETIMEDOUT : errno).what());
  }
}

void ToSyslog::send(const std::string& bytes) {
  // The first write to a connection that the server has closed would succeed, and be lost.
  pollfd closed{socket_.get(), POLLRDHUP, 0};
  if (!socket_ || (transport_ == Transport::tcp && ::poll(&closed, 1, 0) != 0)) {
    connect();
  }
  if (const auto sent = ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL); sent != std::ssize(bytes)) {
    const int code = sent >= 0 || errno == EAGAIN ? ETIMEDOUT : errno;
    socket_ = {};
    throw sluice::unavailable(sluice::system_error("send to", address_, code).what());
  }
}

}  // namespace events
