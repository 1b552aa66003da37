#include "wire/setup.hpp"

#include "wire/calls.hpp"
#include "wire/sockets.hpp"

namespace sluice::wire {

Sign& Sign::operator<<(std::string_view more) {
  length += static_cast<std::uint32_t>(more.copy(text + length, sizeof text - length));
  return *this;
}

bool Sign::send(int socket, int descriptor, int flags) const {
  while (send_some(socket, {reinterpret_cast<const char*>(this), sizeof *this}, descriptor, flags) < 0) {
    if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

std::string protocol_name() { return SLUICE_VERSION "/" + std::to_string(PlainCalls::count + SelfCalls::count); }

}  // namespace sluice::wire
