#include "notifications.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>

#include <array>
#include <cstring>

namespace sluice::file {

Notifications::Notifications(std::mutex& mutex, Handler handler)
    : mutex_(mutex),
      handler_(std::move(handler)),
      events_(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC)),
      stop_(::eventfd(0, EFD_CLOEXEC)) {
  if (!stop_) {
    throw system_error("create", "an event descriptor");
  }
  thread_ = std::thread([this] { listen(); });
}

Notifications::~Notifications() {
  ::eventfd_write(stop_.get(), 1);
  thread_.join();
}

int Notifications::add(const std::string& folder, std::uint32_t mask) const {
  return ::inotify_add_watch(events_.get(), folder.c_str(), mask | IN_ONLYDIR);
}

void Notifications::remove(int watch) const { ::inotify_rm_watch(events_.get(), watch); }

void Notifications::catch_up() {
  // A busy folder may never fall silent, so this reads only as much as waits now.
  int waiting = 0;
  ::ioctl(events_.get(), FIONREAD, &waiting);
  while (waiting > 0) {
    const std::size_t handled = handle_some();
    waiting = handled == 0 ? 0 : waiting - static_cast<int>(handled);
  }
}

void Notifications::listen() {
  constexpr int pause_milliseconds = 3;
  std::array<pollfd, 2> waiting{{{events_.get(), POLLIN, 0}, {stop_.get(), POLLIN, 0}}};
  while (waiting[1].revents == 0) {
    ::poll(waiting.data(), waiting.size(), -1);
    {
      const std::scoped_lock lock(mutex_);
      catch_up();
    }
    // In a busy folder each rename would wake this thread, which costs the one who renames as much again. So events
    // are left to gather for a moment. The first after a quiet time is still handled at once.
    ::poll(&waiting[1], 1, pause_milliseconds);
  }
}

/// Gives the number of bytes that it has read.
std::size_t Notifications::handle_some() {
  std::array<char, 16384> buffer;
  const auto got = ::read(events_.get(), buffer.data(), buffer.size());
  if (got <= 0) {
    return 0;
  }
  std::vector<Event> events;
  for (std::string_view rest(buffer.data(), static_cast<std::size_t>(got)); !rest.empty();) {
    inotify_event event{};
    std::memcpy(&event, rest.data(), sizeof event);
    const auto padded = rest.substr(sizeof event, event.len);
    events.push_back({event.wd, event.mask, event.cookie, padded.substr(0, padded.find('\0'))});
    rest.remove_prefix(sizeof event + event.len);
  }
  handler_(events);
  return static_cast<std::size_t>(got);
}

}  // namespace sluice::file
