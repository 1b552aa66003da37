// Local sockets, on which an open file can travel with the bytes.
#pragma once

#include <sluice/posix.hpp>
#include <span>

namespace sluice::wire {

/// `type` is SOCK_STREAM or SOCK_SEQPACKET.
std::pair<Descriptor, Descriptor> socket_pair(int type);

/// One `sendmsg`, with its result. `descriptor` is -1 for none.
ssize_t send_some(int socket, std::string_view bytes, int descriptor, int flags = 0);

/// One `recvmsg`, with its result. `descriptor` is set if one has come.
ssize_t receive_some(int socket, std::span<char> buffer, Descriptor& descriptor, int flags = 0);

}  // namespace sluice::wire
