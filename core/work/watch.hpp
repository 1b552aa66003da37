// What each worker is doing at this moment, and by when it should be done. A thread that hangs cannot tell of that
// itself, so it says beforehand what it is about to do, and others look.
#pragma once

#include <mutex>
#include <set>

#include "base/blame.hpp"
#include "base/clock.hpp"

namespace sluice::core {

/// One step, or one call of an adapter, or one commit.
struct Underway {
  std::string source{};
  std::string_view doing{};  ///< A literal, such as "looks for input". Empty for a step.
  std::string flow{};
  std::string step{};
  std::string plugin{};
  InputLabel input{};
  std::uint64_t serial = 0;  ///< With `source`, it tells one run from the next.
  Clock::time_point since{};
  Clock::time_point last_sign{};  ///< Of progress.
  Clock::time_point deadline{};
  bool is_deadline_fixed = false;  ///< Progress does not move it.
  std::uint64_t done = 0;
  std::uint64_t total = 0;

  /// Says what runs, for how long, and how far it is.
  std::string text(Clock::time_point now) const;
};

class Watches;

/// That of one worker. Safe to use from any thread.
class Watch {
 public:
  /// The step that is about to run.
  struct Step {
    std::string_view flow;
    std::string_view name;
    std::string_view plugin;
    std::optional<Milliseconds> timeout;  ///< Its own. Without one, it may go on while it makes progress.
  };

  Watch(Watches& all, std::string source);
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch();

  /// `patience` is how long anything may go on without progress. `batch` holds the keys that it reserves.
  void begin_batch(const void* batch, Milliseconds patience);
  /// `plugin` is the one that is about to be called, if that is known.
  void begin(std::string_view doing, std::string_view plugin = {}) noexcept;
  void begin(const Step& step, const InputLabel& input);
  void rest() noexcept;

  /// For a step, only a new figure is progress. An adapter that reports anything at all is alive.
  void note_progress(std::uint64_t done, std::uint64_t total);
  void note_bytes_moved();
  /// The adapter has asked whether to go on, as one does that waits for its far end within a limit of its own.
  void note_adapter_alive();
  /// The step has a limit of its own, and may show no progress until that.
  void expect_silence(Milliseconds time);
  bool is_in_step() const;
  /// That of the step that runs, or never.
  Clock::time_point step_deadline() const;
  /// Fails if the step is past its deadline. One that has `ended` well is kept, unless its own Timeout has passed.
  void require_time_left(bool ended) const;

 private:
  friend class Watches;

  void note_sign() noexcept;
  void restart(Clock::time_point now) noexcept;

  Watches& all_;
  mutable std::mutex mutex_;  // Guards all below.
  Underway now_;
  bool is_busy_ = false;
  const void* batch_ = nullptr;
  Milliseconds patience_ = std::chrono::minutes(5);
};

/// Safe to use from any thread.
class Watches {
 public:
  std::vector<Underway> underway() const;
  /// What the worker of this batch is doing, if it is at work.
  std::optional<Underway> underway_in(const void* batch) const;

 private:
  friend class Watch;

  mutable std::mutex mutex_;  // Guards watches_. It is taken before that of a Watch.
  std::set<const Watch*> watches_;
};

}  // namespace sluice::core
