#include "child/serve.hpp"

#include <pthread.h>

#include <cstdio>
#include <thread>

#include "child/crash_report.hpp"
#include "wire/setup.hpp"
#include "wire/sockets.hpp"

namespace sluice::child {
namespace {

/// The threads that serve the host's lines. Safe to use from any thread.
class Servers {
 public:
  void add(std::uint64_t line, Descriptor socket) {
    const std::scoped_lock lock(mutex_);
    std::thread thread([this, line, socket = std::move(socket)]() mutable {
      const CrashesOfLine crashes(line);
      ChildLine::serve_for_host(std::move(socket));
      const std::scoped_lock ending(mutex_);
      threads_.erase(line);
    });
    threads_[line] = thread.native_handle();
    thread.detach();
  }

  void abort(std::uint64_t line) {
    const std::scoped_lock lock(mutex_);
    const auto found = threads_.find(line);
    ::pthread_kill(found != threads_.end() ? found->second : ::pthread_self(), SIGABRT);
  }

 private:
  std::mutex mutex_;  // Guards threads_.
  std::map<std::uint64_t, pthread_t> threads_;
};

}  // namespace

void serve(Guest::Loader loader) {
  Guest::the_one().load_with(std::move(loader));
  // A program that the plugin starts has no business with the host.
  ::fcntl(wire::control_descriptor, F_SETFD, FD_CLOEXEC);
  ::fcntl(wire::plugin_descriptor, F_SETFD, FD_CLOEXEC);
  // What the plugin prints goes to the host's log, and must get there before a crash.
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  report_crashes();
  const CrashesOfLine of_none(0);
  Servers servers;
  while (true) {
    wire::Sign sign;
    Descriptor socket;
    const ssize_t got =
        wire::receive_some(wire::control_descriptor, {reinterpret_cast<char*>(&sign), sizeof sign}, socket);
    if (got < 0 && errno == EINTR) {
      continue;
    }
    if (got <= 0) {
      ::_exit(0);
    }
    if (sign.kind == wire::Sign::Kind::show) {
      servers.abort(sign.line);
      continue;
    }
    try {
      if (!socket) {
        throw system_error("take", "a line of the host", EMFILE);
      }
      servers.add(sign.line, std::move(socket));
    } catch (const std::exception& failure) {
      (wire::Sign{.kind = wire::Sign::Kind::refusal} << failure.what()).send(wire::control_descriptor);
      ::_exit(1);
    }
  }
}

}  // namespace sluice::child
