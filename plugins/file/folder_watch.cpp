#include "folder_watch.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>

#include <array>
#include <cstring>

namespace sluice::file {

FolderWatch::FolderWatch(Host& host)
    : host_(host), changes_(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC)), stop_(::eventfd(0, EFD_CLOEXEC)) {
  if (!stop_) {
    throw system_error("create", "an event descriptor");
  }
  thread_ = std::thread([this] { listen(); });
}

FolderWatch::~FolderWatch() {
  ::eventfd_write(stop_.get(), 1);
  thread_.join();
}

void FolderWatch::add(const Source& source, const std::string& folder) {
  const std::scoped_lock lock(mutex_);
  const int watch =
      ::inotify_add_watch(changes_.get(), folder.c_str(), IN_CREATE | IN_MOVED_TO | IN_CLOSE_WRITE | IN_ONLYDIR);
  if (watch >= 0) {
    watchers_[watch].insert(&source);
  } else if (errno != ENOENT && !std::exchange(warned_, true)) {
    host_.log(LogLevel::warning, std::string(system_error("watch", folder).what()) + "; polling finds its files");
  }
}

void FolderWatch::remove(const Source& source) {
  const std::scoped_lock lock(mutex_);
  for (auto watch = watchers_.begin(); watch != watchers_.end();) {
    watch->second.erase(&source);
    if (watch->second.empty()) {
      ::inotify_rm_watch(changes_.get(), watch->first);
      watch = watchers_.erase(watch);
    } else {
      ++watch;
    }
  }
}

void FolderWatch::listen() {
  std::array<pollfd, 2> waiting{{{changes_.get(), POLLIN, 0}, {stop_.get(), POLLIN, 0}}};
  std::array<char, 16384> buffer;
  while (waiting[1].revents == 0) {
    ::poll(waiting.data(), waiting.size(), -1);
    if (const auto got = ::read(changes_.get(), buffer.data(), buffer.size()); got > 0) {
      wake({buffer.data(), static_cast<std::size_t>(got)});
    }
  }
}

void FolderWatch::wake(std::string_view events) {
  const std::scoped_lock lock(mutex_);
  std::set<const Source*> concerned;
  while (!events.empty()) {
    inotify_event event{};
    std::memcpy(&event, events.data(), sizeof event);
    const bool hidden = event.len > 0 && events[sizeof event] == '.';
    events.remove_prefix(sizeof event + event.len);
    if ((event.mask & IN_Q_OVERFLOW) != 0) {
      for (const auto& [watch, sources] : watchers_) {
        concerned.insert(sources.begin(), sources.end());
      }
    } else if (const auto found = watchers_.find(event.wd); found != watchers_.end() && !hidden) {
      concerned.insert(found->second.begin(), found->second.end());
      if ((event.mask & IN_IGNORED) != 0) {
        watchers_.erase(found);
      }
    }
  }
  for (const Source* source : concerned) {
    source->wake();
  }
}

}  // namespace sluice::file
