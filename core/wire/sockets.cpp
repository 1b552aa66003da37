#include "wire/sockets.hpp"

#include <sys/socket.h>

#include <cstring>

namespace sluice::wire {

std::pair<Descriptor, Descriptor> socket_pair(int type) {
  int ends[2];
  if (::socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends) != 0) {
    throw system_error("open", "a local socket");
  }
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

ssize_t send_some(int socket, std::string_view bytes, int descriptor, int flags) {
  iovec data{const_cast<char*>(bytes.data()), bytes.size()};
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof descriptor)]{};
  msghdr message{nullptr, 0, &data, 1, control, descriptor >= 0 ? sizeof control : 0, 0};
  if (cmsghdr* const header = CMSG_FIRSTHDR(&message)) {
    header->cmsg_len = CMSG_LEN(sizeof descriptor);
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    std::memcpy(control + CMSG_LEN(0), &descriptor, sizeof descriptor);
  }
  return ::sendmsg(socket, &message, flags | MSG_NOSIGNAL);
}

ssize_t receive_some(int socket, std::span<char> buffer, Descriptor& descriptor, int flags) {
  iovec data{buffer.data(), buffer.size()};
  // There is room for exactly one descriptor, so the kernel closes any others.
  alignas(cmsghdr) char control[CMSG_LEN(sizeof(int))];
  msghdr message{nullptr, 0, &data, 1, control, sizeof control, 0};
  const ssize_t got = ::recvmsg(socket, &message, flags | MSG_CMSG_CLOEXEC);
  if (const cmsghdr* const header = got >= 0 ? CMSG_FIRSTHDR(&message) : nullptr;
      header != nullptr && header->cmsg_type == SCM_RIGHTS && header->cmsg_len == sizeof control) {
    int number = -1;
    std::memcpy(&number, control + CMSG_LEN(0), sizeof number);
    descriptor = Descriptor(number);
  }
  return got;
}

}  // namespace sluice::wire
