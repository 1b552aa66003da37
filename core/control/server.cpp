#include "control/server.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <sluice/record.hpp>

#include "control/dispatch.hpp"
#include "host/host.hpp"

namespace sluice::core {
namespace {

using namespace std::chrono_literals;

/// The console of the operator at the other end.
class RemoteConsole final : public Console {
 public:
  explicit RemoteConsole(int socket) : socket_(socket) {}

  void print(std::string_view bytes) override { send_in_pieces(Frame::Type::output, bytes); }
  void complain(std::string_view bytes) override { send_in_pieces(Frame::Type::complaint, bytes); }

  void read(const std::string& path, const Sink& sink) override {
    send_frame(socket_, Frame::Type::read, path);
    receive_until_done(sink);
  }

  void flush() override {
    send_frame(socket_, Frame::Type::flush);
    receive_until_done([](std::string_view) {});
  }

  bool attended() override {
    pollfd gone{socket_, POLLRDHUP, 0};
    return ::poll(&gone, 1, 0) == 0;
  }

 private:
  void send_in_pieces(Frame::Type type, std::string_view bytes) const {
    for (std::size_t at = 0; at < bytes.size(); at += Frame::longest) {
      send_frame(socket_, type, bytes.substr(at, Frame::longest));
    }
  }

  void receive_until_done(const Sink& sink) const {
    auto frame = receive_frame(socket_);
    for (; frame && frame->type == Frame::Type::data; frame = receive_frame(socket_)) {
      sink(frame->bytes);
    }
    if (!frame || !frame->bytes.empty()) {
      throw failed(frame ? frame->bytes : "the command line went away");
    }
  }

  int socket_;
};

}  // namespace

Server::Server(Host& host) : host_(host), listener_(listen_in_home(host.home())), acceptor_([this] { accept_all(); }) {}

bool Server::stop() {
  if (acceptor_.joinable()) {
    stop_listening(host_.home());
    ::shutdown(listener_.get(), SHUT_RDWR);
    acceptor_.join();
  }
  // A command that waits for its operator is cut off, and one that works may still answer.
  std::unique_lock lock(mutex_);
  for (const int direction : {SHUT_RD, SHUT_RDWR}) {
    for (const Connection& connection : connections_) {
      ::shutdown(connection.socket.get(), direction);
    }
    ended_.wait_for(lock, 1s, [&] { return join_ended(); });
  }
  return connections_.empty();
}

void Server::accept_all() {
  while (true) {
    Descriptor socket(::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!socket && errno == EINVAL) {
      return;
    }
    if (!socket) {
      std::this_thread::sleep_for(10ms);
      continue;
    }
    const std::scoped_lock lock(mutex_);
    join_ended();
    Connection& connection = connections_.emplace_back(Connection{std::move(socket)});
    connection.thread = std::thread([this, &connection] { serve(connection); });
  }
}

void Server::serve(Connection& connection) {
  const int socket = connection.socket.get();
  try {
    send_frame(socket, Frame::Type::ready);
    if (const auto request = receive_frame(socket)) {
      std::vector<std::string> words;
      for (RecordReader fields(request->bytes); !fields.done();) {
        words.emplace_back(fields.text());
      }
      RemoteConsole console(socket);
      send_frame(socket, Frame::Type::exit, std::to_string(run_on(host_, words, console)));
    }
  } catch (...) {
    host_.engine().log.write(SLUICE_LOG_DEBUG, current_error().what());
  }
  const std::scoped_lock lock(mutex_);
  connection.socket = {};
  connection.ended = true;
  ended_.notify_all();
}

/// True if none is left.
bool Server::join_ended() {
  connections_.remove_if([](Connection& connection) {
    if (connection.ended) {
      connection.thread.join();
    }
    return connection.ended;
  });
  return connections_.empty();
}

}  // namespace sluice::core
