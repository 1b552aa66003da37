// Each of these adds what the source file of that name has.
#pragma once

#include <sluice/plugin.hpp>

namespace publishing {

void add_agent(sluice::Plugin& plugin);
void add_commands(sluice::Plugin& plugin);
void add_http_call(sluice::Plugin& plugin);

}  // namespace publishing
