#include "work/failing_runs.hpp"

namespace sluice::core {

void FailingRuns::count(Outcome outcome, std::string_view cause) {
  // Its sender has been told, and nothing is left for an operator to deal with.
  if (outcome == Outcome::refused) {
    return;
  }
  const std::scoped_lock lock(mutex_);
  if (outcome == Outcome::done) {
    streak_ = {};
  } else if (outcome != Outcome::halted) {
    ++streak_.runs;
    streak_.set_aside += outcome != Outcome::failed ? 1U : 0U;
    streak_.is_retrying = outcome == Outcome::failed;
    streak_.last_cause = cause;
  }
}

void FailingRuns::note_none_left() {
  const std::scoped_lock lock(mutex_);
  streak_.is_retrying = false;
}

FailingRuns::Streak FailingRuns::streak() const {
  const std::scoped_lock lock(mutex_);
  return streak_;
}

}  // namespace sluice::core
