#pragma once

#include <sluice/plugin.hpp>

namespace archives {

void add_pack(sluice::Plugin& plugin);

/// Also the format by which ForEach takes an archive's members.
void add_unpack(sluice::Plugin& plugin);

}  // namespace archives
