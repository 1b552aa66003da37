// Each of these adds the activities or the adapter of the source file with that name.
#pragma once

#include <sluice/plugin.hpp>

namespace messaging {

void add_audit(sluice::Plugin& plugin);
void add_control_rule(sluice::Plugin& plugin);
void add_destination_adapter(sluice::Plugin& plugin);
void add_dispatcher(sluice::Plugin& plugin);
void add_file_to_message(sluice::Plugin& plugin);
void add_header_activities(sluice::Plugin& plugin);
void add_helper_activities(sluice::Plugin& plugin);
void add_message_read(sluice::Plugin& plugin);
void add_message_write(sluice::Plugin& plugin);
void add_put(sluice::Plugin& plugin);
void add_queue_activities(sluice::Plugin& plugin);
void add_read(sluice::Plugin& plugin);
void add_signers(sluice::Plugin& plugin);

}  // namespace messaging
