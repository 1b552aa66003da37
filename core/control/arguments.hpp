// Command lines and their help, both from the commands' declarations.
#pragma once

#include <span>

#include "control/command.hpp"

namespace sluice::core {

/// Fills in the call from the words that follow the command's name. False if they ask for help.
bool parse_arguments(const Command& command, const std::vector<std::string>& words, Call& call);

std::string help_for(const Command& command);
/// A line for each of these.
std::string list_commands(const Commands& commands);

}  // namespace sluice::core
