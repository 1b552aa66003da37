#include "isolation/life.hpp"

#include <fmt/format.h>
#include <sys/socket.h>

#include "base/shortage.hpp"
#include "isolation/isolated_plugin.hpp"
#include "wire/sockets.hpp"

namespace sluice::core {
namespace {

/// Each thread of the plugin that calls the host takes one of the host's.
constexpr std::size_t most_servers = 256;

}  // namespace

/// The ABI promises that one adapter or batch is always called on one thread. So each thread of the host keeps its
/// line, and with that its thread in the plugin's process, until it ends.
class Life::LinesOfThread {
 public:
  LinesOfThread() = default;
  LinesOfThread(const LinesOfThread&) = delete;
  LinesOfThread& operator=(const LinesOfThread&) = delete;

  ~LinesOfThread() {
    for (const auto& one : lives_) {
      if (const auto life = one.lock()) {
        life->forget_this_thread();
      }
    }
  }

  void add(std::weak_ptr<Life> life) {
    std::erase_if(lives_, [](const auto& one) { return one.expired(); });
    lives_.push_back(std::move(life));
  }

 private:
  std::vector<std::weak_ptr<Life>> lives_;
};

void Life::begin(Launch launch) {
  confinement_ = launch.setup.confinement;
  const std::scoped_lock lock(mutex_);
  process_.emplace(std::move(launch), plugin.engine().log, plugin.memory_limit(), static_cast<Listener&>(*this));
}

void Life::close() noexcept {
  if (!process_) {
    return;
  }
  process_->end({.cause = "was stopped", .is_planned = true});
  await_end(Clock::time_point::max());
  process_->join();
  for (Server& server : servers_) {
    server.thread.join();
  }
  servers_.clear();
  belongings.give_back_all();
}

bool Life::hold() {
  // In this order, either the keeper sees the hold, or this sees the keeper's mark.
  ++visits_;
  if (is_retiring || has_ended_) {
    let_go();
    return false;
  }
  return true;
}

bool Life::await_end(Clock::time_point deadline) {
  std::unique_lock lock(mutex_);
  return ended_.wait_until(lock, deadline, [&] { return has_ended(); });
}

Life* Life::around_this_thread(const IsolatedPlugin& plugin) {
  for (const Presence* one = Presence::innermost_; one != nullptr; one = one->outer_) {
    if (&one->life_.plugin == &plugin) {
      return &one->life_;
    }
  }
  return nullptr;
}

std::shared_ptr<HostLine> Life::line_of_this_thread() {
  thread_local LinesOfThread lines_of_thread;
  const std::scoped_lock lock(mutex_);
  if (has_ended_) {
    throw unavailable(plugin.obituary(end_));
  }
  if (const auto found = lines_.find(std::this_thread::get_id()); found != lines_.end()) {
    return found->second;
  }
  auto [ours, theirs] = wire::socket_pair(SOCK_STREAM);
  auto line = std::make_shared<HostLine>(*this, std::move(ours));
  lines_of_thread.add(weak_from_this());
  if (!process_->offer_line(line->number(), theirs.get())) {
    throw system_error("reach", "the process of plugin " + plugin.name());
  }
  return lines_[std::this_thread::get_id()] = std::move(line);
}

void Life::forget_this_thread() noexcept {
  const std::scoped_lock lock(mutex_);
  lines_.erase(std::this_thread::get_id());
}

void Life::on_line(Descriptor socket) {
  for (auto server = servers_.begin(); server != servers_.end();) {
    if (server->is_done) {
      server->thread.join();
      server = servers_.erase(server);
    } else {
      ++server;
    }
  }
  if (servers_.size() >= most_servers) {
    return process_->end({fmt::format("was ended because more than {} of its threads called the host", most_servers),
                          ProcessEnd::Culprit::all});
  }
  const auto line = std::make_shared<HostLine>(*this, std::move(socket));
  std::list<Server> added(1);
  Server& server = added.front();
  server.thread = Thread([this, line, &server] {
    serve(line);
    server.is_done = true;
  });
  servers_.splice(servers_.end(), added);
}

void Life::serve(const std::shared_ptr<HostLine>& line) noexcept {
  if_possible([&] {
    std::unique_lock lock(mutex_);
    if (!has_ended_) {
      lines_[std::this_thread::get_id()] = line;
      lock.unlock();
      const Presence presence(*this);
      line->serve();
    }
  });
  line->hang_up();
  forget_this_thread();
}

void Life::on_end(ProcessEnd end) noexcept {
  plugin.note_end(end);
  std::unique_lock lock(mutex_);
  end_ = std::move(end);
  has_ended_ = true;
  // A program that the process has started may still hold the other end of a line.
  for (const auto& [thread, line] : lines_) {
    line->hang_up();
  }
  lines_.clear();
  ended_.notify_all();
  lock.unlock();
  plugin.wake_keeper();
}

Visit::Visit(std::shared_ptr<Life> life, Patience patience)
    : life_(std::move(life)), line_(life_->line_of_this_thread()), presence_(*life_), outer_wait_(line_->wait) {
  const auto now = Clock::now();
  line_->wait = {patience, now, now};
  ++life_->visits_;
}

Visit::~Visit() {
  --life_->visits_;
  line_->wait = outer_wait_;
}

}  // namespace sluice::core
