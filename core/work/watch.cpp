#include "work/watch.hpp"

#include <fmt/format.h>

#include <sluice/error.hpp>

#include "base/shortage.hpp"

namespace sluice::core {
namespace {

std::string in_seconds(Clock::duration time) {
  return fmt::format("{:g} s", std::chrono::duration<double>(std::chrono::round<Milliseconds>(time)).count());
}

}  // namespace

std::string Underway::text(Clock::time_point now) const {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(now - since).count();
  if (!doing.empty()) {
    return fmt::format("{} for {} s", doing, seconds);
  }
  return fmt::format("{}, flow \"{}\", step \"{}\": {}running for {} s", input.name, flow, step,
                     done != 0 || total != 0 ? fmt::format("{} of {}, ", done, total) : "", seconds);
}

Watch::Watch(Watches& all, std::string source) : all_(all), now_{.source = std::move(source)} {
  const std::scoped_lock lock(all_.mutex_);
  all_.watches_.insert(this);
}

Watch::~Watch() {
  const std::scoped_lock lock(all_.mutex_);
  all_.watches_.erase(this);
}

void Watch::begin_batch(const void* batch, Milliseconds patience) {
  const std::scoped_lock lock(mutex_);
  batch_ = batch;
  patience_ = patience;
}

void Watch::restart(Clock::time_point now) noexcept {
  is_busy_ = true;
  now_.since = now_.last_sign = now;
  now_.deadline = now + patience_;
  now_.is_deadline_fixed = false;
  now_.done = now_.total = 0;
}

void Watch::begin(std::string_view doing, std::string_view plugin) noexcept {
  const std::scoped_lock lock(mutex_);
  if (!if_possible([&] { now_.plugin = plugin; })) {
    now_.plugin.clear();
  }
  restart(Clock::now());
  now_.doing = doing;
  ++now_.serial;
}

void Watch::begin(const Step& step, const InputLabel& input) {
  const std::scoped_lock lock(mutex_);
  restart(Clock::now());
  now_.flow = step.flow;
  now_.step = step.name;
  now_.plugin = step.plugin;
  now_.input = input;
  now_.doing = {};
  if (step.timeout) {
    now_.deadline = now_.since + *step.timeout;
    now_.is_deadline_fixed = true;
  }
}

void Watch::rest() noexcept {
  const std::scoped_lock lock(mutex_);
  is_busy_ = false;
}

void Watch::note_sign() noexcept {
  now_.last_sign = Clock::now();
  if (!now_.is_deadline_fixed) {
    now_.deadline = std::max(now_.deadline, now_.last_sign + patience_);
  }
}

void Watch::note_progress(std::uint64_t done, std::uint64_t total) {
  const std::scoped_lock lock(mutex_);
  if (done != now_.done || !now_.doing.empty()) {
    note_sign();
  }
  now_.done = done;
  now_.total = total;
}

void Watch::note_bytes_moved() {
  const std::scoped_lock lock(mutex_);
  note_sign();
}

void Watch::note_adapter_alive() {
  const std::scoped_lock lock(mutex_);
  if (!now_.doing.empty()) {
    note_sign();
  }
}

void Watch::expect_silence(Milliseconds time) {
  const std::scoped_lock lock(mutex_);
  if (!now_.is_deadline_fixed) {
    now_.deadline = std::max(now_.deadline, Clock::now() + time + patience_);
  }
}

bool Watch::is_in_step() const {
  const std::scoped_lock lock(mutex_);
  return now_.doing.empty();
}

Clock::time_point Watch::step_deadline() const {
  const std::scoped_lock lock(mutex_);
  return now_.doing.empty() && now_.is_deadline_fixed ? now_.deadline : Clock::time_point::max();
}

void Watch::require_time_left(bool ended) const {
  const std::scoped_lock lock(mutex_);
  if (!now_.doing.empty() || (ended && !now_.is_deadline_fixed) || Clock::now() < now_.deadline) {
    return;
  }
  if (now_.is_deadline_fixed) {
    throw failed("it took longer than its Timeout, " + in_seconds(now_.deadline - now_.since));
  }
  throw failed(fmt::format("it made no progress for {}; if that is normal, give the step a Timeout",
                           in_seconds(now_.deadline - now_.last_sign)));
}

std::vector<Underway> Watches::underway() const {
  std::vector<Underway> all;
  const std::scoped_lock lock(mutex_);
  for (const Watch* watch : watches_) {
    if (const std::scoped_lock its(watch->mutex_); watch->is_busy_) {
      all.push_back(watch->now_);
    }
  }
  return all;
}

std::optional<Underway> Watches::underway_in(const void* batch) const {
  const std::scoped_lock lock(mutex_);
  for (const Watch* watch : watches_) {
    if (const std::scoped_lock its(watch->mutex_); watch->is_busy_ && batch != nullptr && watch->batch_ == batch) {
      return watch->now_;
    }
  }
  return std::nullopt;
}

}  // namespace sluice::core
