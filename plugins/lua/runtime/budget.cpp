#include "runtime/budget.hpp"

#include <cstdlib>
#include <ctime>

namespace sluice::lua {
namespace {

/// Reading the processor's time takes a system call. So a coarse clock, which takes none, says when to look, and a
/// chunk that ends within this time is never measured.
constexpr std::chrono::milliseconds between_looks(20);

std::chrono::nanoseconds read_clock(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

}  // namespace

void* Budget::allocate(void* self, void* block, std::size_t old_size, std::size_t new_size) {
  Budget& budget = *static_cast<Budget*>(self);
  // For a new block, Lua passes the kind of object in place of the size.
  const std::size_t held = block != nullptr ? old_size : 0;
  if (new_size == 0) {
    std::free(block);
    budget.in_use_ -= held;
    return nullptr;
  }
  const std::size_t taken = budget.in_use_ - held + budget.charged_;
  const std::size_t most = budget.in_use_at_start_ + budget.most_bytes();
  const bool fits = taken <= most && new_size <= most - taken;
  if (budget.run_ != nullptr && new_size > held && !fits) {
    budget.refused_ = new_size;
    return nullptr;
  }
  void* moved = std::realloc(block, new_size);
  if (moved != nullptr) {
    budget.in_use_ += new_size - held;
    budget.refused_ = budget.refused_ == new_size ? 0 : budget.refused_;
  }
  return moved;
}

void Budget::begin(const Limits& limits, Run& run) {
  limits_ = limits;
  run_ = &run;
  in_use_at_start_ = in_use_;
  next_look_ = read_clock(CLOCK_MONOTONIC_COARSE) + between_looks;
}

void Budget::end() {
  run_ = nullptr;
  charged_ = 0;
  refused_ = 0;
  processor_at_start_.reset();
  stopped_.reset();
}

void Budget::check() {
  if (refused_ != 0) {
    stop(out_of_memory());
  }
  if (!stopped_ && run_ != nullptr && read_clock(CLOCK_MONOTONIC_COARSE) >= next_look_) {
    check_time();
  }
  if (stopped_) {
    throw Error(*stopped_);
  }
}

void Budget::check_time() {
  next_look_ = read_clock(CLOCK_MONOTONIC_COARSE) + between_looks;
  const auto now = read_clock(CLOCK_THREAD_CPUTIME_ID);
  processor_at_start_ = processor_at_start_.value_or(now);
  if (now - *processor_at_start_ >= limits_.time) {
    return stop(invalid("the chunk ran for longer than its limit of " + std::to_string(limits_.time.count()) + " ms"));
  }
  try {
    // This fails if the host stops, or the step's Timeout has passed.
    run_->progress(0, 0);
  } catch (const Error& error) {
    stop(error);
  }
}

void Budget::check_room_for(std::size_t bytes) {
  if (bytes > most_bytes()) {
    stop(out_of_memory());
  }
  check();
}

void Budget::charge(std::size_t bytes) {
  charged_ += bytes;
  check_room_for(charged_);
}

void Budget::stop(const Error& reason) {
  if (!stopped_) {
    stopped_ = reason;
  }
}

std::optional<Error> Budget::failure() const { return !stopped_ && refused_ != 0 ? out_of_memory() : stopped_; }

Error Budget::out_of_memory() const {
  return invalid("the chunk needs more memory than its limit of " + std::to_string(limits_.mebibytes) + " MiB");
}

}  // namespace sluice::lua
