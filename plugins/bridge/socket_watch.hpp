#pragma once

#include <sluice/adapter.hpp>
#include <sluice/posix.hpp>
#include <thread>

namespace bridge {

/// Wakes a source when a socket has something to read, so that its worker can sleep meanwhile.
class SocketWatch {
 public:
  explicit SocketWatch(sluice::Source source);
  SocketWatch(const SocketWatch&) = delete;
  SocketWatch& operator=(const SocketWatch&) = delete;
  ~SocketWatch();

  /// For one wake-up. Closing the socket ends the watch.
  void watch(int socket);

 private:
  sluice::Descriptor events_;
  sluice::Descriptor end_;
  std::thread thread_;
};

}  // namespace bridge
