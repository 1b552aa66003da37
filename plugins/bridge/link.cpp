#include "link.hpp"

#include <poll.h>

namespace bridge {

void Link::acknowledge(std::size_t count) {
  for (; count > 0; --count) {
    acknowledge_next();
    arrivals.pop_front();
  }
  write();
}

bool Link::admits(std::uint64_t body_size) {
  blocked = blocked || body_size > largest_body_;
  return !blocked;
}

bool Link::admits_part(std::uint64_t bytes) {
  // Headers, and the frames of the protocol and of TLS.
  const std::uint64_t overhead = (std::uint64_t{2} << 20U) + bytes / 16;
  return admits(bytes - std::min(bytes, overhead));
}

bool Link::exchange(std::chrono::milliseconds wait) {
  pollfd watched{socket(), static_cast<short>(wants_to_write() ? POLLIN | POLLOUT : POLLIN), 0};
  ::poll(&watched, 1, static_cast<int>(wait.count()));
  const bool readable = !blocked && (watched.revents & ~POLLOUT) != 0;
  if (readable) {
    read();
  }
  write();
  return readable;
}

void Link::exchange_until(const std::function<bool()>& done, const sluice::Source& source, std::string_view awaited) {
  auto deadline = Clock::now() + account_.timeout;
  while (!done()) {
    if (source.stopping()) {
      throw sluice::unavailable("the bridge is stopping");
    }
    const auto known = receipts.size();
    exchange(std::chrono::milliseconds(50));
    if (receipts.size() > known) {
      deadline = Clock::now() + account_.timeout;
    } else if (Clock::now() > deadline) {
      throw sluice::unavailable("Timeout passed without " + std::string(awaited));
    }
  }
}

}  // namespace bridge
