#pragma once

#include <sluice/plugin.hpp>

namespace batch {

void add_batch(sluice::Plugin& plugin);
void add_endings(sluice::Plugin& plugin);
void add_keep(sluice::Plugin& plugin);
void add_resend(sluice::Plugin& plugin);
void add_unique(sluice::Plugin& plugin);

}  // namespace batch
