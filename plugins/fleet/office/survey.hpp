#pragma once

#include "office/sites.hpp"

namespace sluice::fleet {

/// Head office's regular look at all sites: it steers the roll-outs, starts parcels, tells of changed states and sets
/// the metrics. True if a roll-out has moved, so that there may be more to do at once.
bool survey(Host& host, const signing::Key& key, std::int64_t listening_since);

/// Forgets old sends and roll-outs.
void tidy(Host& host);

}  // namespace sluice::fleet
