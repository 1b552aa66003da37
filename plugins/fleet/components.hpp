#pragma once

#include <sluice/plugin.hpp>

namespace sluice::fleet {

// Each of these adds what the source file of that name provides.

void add_across(Plugin& plugin);
void add_agent(Plugin& plugin);
void add_enrolment(Plugin& plugin);
void add_joining(Plugin& plugin);
void add_listing(Plugin& plugin);
void add_office(Plugin& plugin);
void add_progress(Plugin& plugin);
void add_rollout(Plugin& plugin);
void add_sending(Plugin& plugin);

}  // namespace sluice::fleet
