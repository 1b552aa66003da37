// The keeper is the thread that gives an isolated plugin a new process: when the last has ended, or when its rights
// have changed, since the kernel cannot widen those of a process that runs.
#include <fmt/format.h>

#include "base/shortage.hpp"
#include "isolation/isolated_plugin.hpp"
#include "isolation/python_project.hpp"

namespace sluice::core {

using namespace std::chrono_literals;

/// The life is `starting_` from then on.
std::shared_ptr<Life> IsolatedPlugin::launch() {
  const auto temporary = scratch_.path() / "tmp";
  std::filesystem::remove_all(temporary);
  std::filesystem::create_directories(temporary);
  draft_rights();
  const std::scoped_lock lock(mutex_);
  if (is_closing_) {
    throw unavailable("it is being stopped");
  }
  const Config& config = *site_->config;
  Launch launch{name_, file_.get(), {entitlement_.confinement, ::getpid()}, config.home, temporary};
  if (std::error_code unknown; !std::filesystem::is_directory(config.home, unknown)) {
    launch.folder = temporary;
  }
  if (claims_.is_python) {
    launch.setup.interpreter = python_command(config.host.python, scratch_.path());
  }
  auto life = std::make_shared<Life>(*this);
  life->begin(std::move(launch));
  return starting_ = std::move(life);
}

std::pair<std::string, std::string> IsolatedPlugin::identify(const std::shared_ptr<Life>& life) const {
  std::pair<std::string, std::string> identity;
  wire::ask<&wire::ChildCalls::identify>(Visit(life, Patience::brief).line(), &identity.first, &identity.second);
  return identity;
}

/// If it fails, the life is still `starting_`, and must be closed.
void IsolatedPlugin::begin_life() {
  const auto life = launch();
  const Blame blame(name_, "its start");
  const bool is_same = identify(life) == std::pair(name_, version_);
  std::string spelling;
  wire::ask<&wire::ChildCalls::declare>(Visit(life, Patience::brief).line(), wire::Here(), false, &spelling);
  // The host's tables are made from what the first process has declared, and name its parts by their places.
  if (!is_same || spelling != spelling_) {
    throw failed("it does not declare the same at each start");
  }
  if (is_started_ && !life->is_started.exchange(true)) {
    wire::ask<&wire::ChildCalls::start>(Visit(life, Patience::brief).line());
  }
  const std::scoped_lock lock(mutex_);
  life_ = std::exchange(starting_, nullptr);
  changed_.notify_all();
}

void IsolatedPlugin::retire(const std::shared_ptr<Life>& old) noexcept {
  const auto deadline = Clock::now() + engine_.plan.config()->host.drain_deadline;
  old->is_retiring = true;
  while (old->is_visited() && Clock::now() < deadline && !engine_.stopping && !old->await_end(Clock::now() + 2ms)) {
  }
  insist([&] { old->process().end({.cause = "was replaced by one with other rights", .is_planned = true}); });
  old->close();
  const std::scoped_lock lock(mutex_);
  earlier_seconds_ += old->process().use().seconds;
  if_possible([&] { gaps_ = old->process().gaps(); });
}

/// False if no process is wanted any more.
bool IsolatedPlugin::sit_out_backoff() {
  std::unique_lock lock(mutex_);
  next_start_ = Clock::now() + (failures_ > 0 ? backoff(failures_, engine_.max_backoff) : 0ms);
  changed_.notify_all();
  changed_.wait_until(lock, next_start_, [&] { return is_closing_ || is_needed_; });
  is_needed_ = false;
  next_start_ = Clock::now();
  return !is_closing_ && !engine_.stopping;
}

/// False if the plugin is being closed. Meanwhile it looks now and then whether a folder has come or been replaced.
bool IsolatedPlugin::await_change() {
  std::unique_lock lock(mutex_);
  const auto is_over = [&] { return is_closing_ || !life_ || life_->has_ended(); };
  while (true) {
    changed_.wait_until(lock, Clock::now() + 5s,
                        [&] { return is_over() || is_outdated() || drafts_done_ != drafts_asked_; });
    if (is_over() || is_outdated()) {
      return !is_closing_;
    }
    lock.unlock();
    if (!if_possible([&] { draft_rights(); })) {
      wait_for_memory();
    }
    lock.lock();
  }
}

void IsolatedPlugin::keep() noexcept {
  auto began = Clock::now();
  while (await_change()) {
    std::unique_lock lock(mutex_);
    const auto old = std::exchange(life_, nullptr);
    const bool did_well = old && (!old->has_ended() || old->has_worked || Clock::now() > began + 10s);
    failures_ = did_well ? 0 : failures_ + 1;
    const auto unfinished = std::exchange(starting_, nullptr);
    changed_.notify_all();
    lock.unlock();
    if (old || unfinished) {
      retire(old ? old : unfinished);
    }
    if (!sit_out_backoff()) {
      return wake_keeper();
    }
    try {
      began = Clock::now();
      begin_life();
    } catch (...) {
      if_possible(
          [&] { tell_of(fmt::format("it could not be started again: {}", current_error().what()), {}, false); });
      lock.lock();
      ++failed_starts_;
      changed_.notify_all();
      continue;
    }
    sources.wake_all();
    engine_.completer.revive();
    if (engine_.on_plugin_back) {
      if_possible([&] { engine_.on_plugin_back(was_missed_.exchange(false)); });
    }
  }
}

}  // namespace sluice::core
