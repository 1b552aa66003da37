// What the source files of these names offer the plugin.
#pragma once

#include <sluice/plugin.hpp>

namespace mail {

void add_mail_step(sluice::Plugin& plugin);
void add_notifier(sluice::Plugin& plugin);

}  // namespace mail
