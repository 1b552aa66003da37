#pragma once

#include <sluice/plugin.hpp>

namespace sluice::lua {

void add_map(Plugin& plugin);
void provide_expressions(Plugin& plugin);

}  // namespace sluice::lua
