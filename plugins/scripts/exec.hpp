#pragma once

#include <sluice/plugin.hpp>

namespace scripts {

void add_exec(sluice::Plugin& plugin);

}  // namespace scripts
