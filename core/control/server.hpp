#pragma once

#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>

#include "control/protocol.hpp"

namespace sluice::core {

class Host;

/// Runs the commands that come over the control socket, each on a thread of its own.
class Server {
 public:
  explicit Server(Host& host);
  ~Server() { stop(); }

  /// Takes no more commands, and lets those under way end. False if one would not.
  bool stop();

 private:
  struct Connection {
    Descriptor socket;
    std::thread thread{};
    bool ended = false;
  };

  void accept_all();
  void serve(Connection& connection);
  bool join_ended();

  Host& host_;
  const Descriptor listener_;
  std::mutex mutex_;  // Guards connections_.
  std::condition_variable ended_;
  std::list<Connection> connections_;
  std::thread acceptor_;
};

}  // namespace sluice::core
