#include "socket_watch.hpp"

#include <sys/epoll.h>
#include <sys/eventfd.h>

namespace bridge {

SocketWatch::SocketWatch(sluice::Source source)
    : events_(::epoll_create1(EPOLL_CLOEXEC)), end_(::eventfd(0, EFD_CLOEXEC)) {
  watch(end_.get());
  thread_ = std::thread([this, source] {
    while (true) {
      if (epoll_event event{}; ::epoll_wait(events_.get(), &event, 1, -1) == 1) {
        if (event.data.fd == end_.get()) {
          return;
        }
        source.wake();
      }
    }
  });
}

SocketWatch::~SocketWatch() {
  ::eventfd_write(end_.get(), 1);
  thread_.join();
}

void SocketWatch::watch(int socket) {
  epoll_event event{EPOLLIN | EPOLLONESHOT, {.fd = socket}};
  if (::epoll_ctl(events_.get(), EPOLL_CTL_MOD, socket, &event) != 0 &&
      ::epoll_ctl(events_.get(), EPOLL_CTL_ADD, socket, &event) != 0) {
    throw sluice::system_error("watch", "the connection to the broker");
  }
}

}  // namespace bridge
