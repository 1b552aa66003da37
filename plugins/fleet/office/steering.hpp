// Moves a roll-out on, from the sites' last reports. It keeps nothing in memory, so a restart changes nothing.
//
// A wave passes when each site that it has reached is proven. Silence is never taken for success, nor for failure: a
// site that was reached and has fallen silent holds the wave up, and one that was silent before catches up later.
#pragma once

#include "office/rollouts.hpp"

namespace sluice::fleet {

/// Stages what is due for one roll-out. True if that has changed anything.
bool steer(Run& run, const Now& now, const Rollouts& rollouts, std::uint64_t number, const std::vector<Site>& sites);

/// Whether this site keeps the open wave from passing.
bool holds_wave_up(const Now& now, const Rollout& rollout, const Target& target, const Site& site);

/// Forgets the oldest roll-out that no site needs any more, beyond the last few.
void forget_old_rollout(Run& run, const Rollouts& rollouts);

}  // namespace sluice::fleet
