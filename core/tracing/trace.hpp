// What `sluice trace` finds. Secrets are masked in all of it, but it may hold any bytes.
#pragma once

#include <optional>
#include <sluice/headers.hpp>
#include <string>
#include <vector>

#include "base/fault.hpp"

namespace sluice::core {

struct BodyExcerpt {
  std::uint64_t size = 0;
  std::string start{};
  bool is_cut = false;

  bool operator==(const BodyExcerpt&) const = default;
};

/// A frame at one moment.
struct FrameShot {
  sluice_kind kind = SLUICE_KIND_EVENT;
  Headers headers{};
  BodyExcerpt body{};
};

/// One run of one element of a flow, or one item of a step that holds steps.
struct TracedStep {
  enum class Outcome : std::uint8_t { done, failed, passed_over, held_back, replied };

  std::string name{};
  std::string element{};  ///< As it is written. Empty for an item.
  std::string file{};
  int line = 0;
  Outcome outcome = Outcome::done;
  std::string note{};                ///< Such as a Case's test, or why it has failed.
  Headers params{};                  ///< Those that were computed, or all if it was not carried out.
  std::optional<FrameShot> frame{};  ///< After a step, or at the start of an item.
  std::vector<TracedStep> steps{};
  std::uint64_t left_out = 0;  ///< How many more steps or items it ran.
};

/// Something that the run would have done, had it committed.
struct TracedEffect {
  std::string sort{};  ///< "outside", "message", "take", "state", "event" or "parked".
  std::string what{};
  Headers headers{};
  std::optional<BodyExcerpt> body{};
};

struct Trace {
  std::string flow{};
  FrameShot input{};
  TracedStep whole{};  ///< It holds the flow's steps.
  std::vector<TracedEffect> effects{};
  std::uint64_t more_effects = 0;
  std::optional<Fault> failure{};
  ErrorKind kind_of_failure = ErrorKind::failed;
};

}  // namespace sluice::core
