// The one registry of commands: the core's, and those of the active plugins.
#pragma once

#include "control/command.hpp"

namespace sluice::core {

Commands core_commands();

/// The core's, and then those of the plugins, which are pinned while their commands exist.
Commands all_commands(Host& host);

}  // namespace sluice::core
