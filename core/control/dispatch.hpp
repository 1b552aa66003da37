#pragma once

#include <functional>
#include <string>
#include <vector>

namespace sluice::core {

class Console;
class Host;

/// Runs a command line where it belongs: here, in the running host, or on the stopped home. Returns the exit status.
int dispatch(std::vector<std::string> words);

/// Runs one on this host, and returns the exit status.
int run_on(Host& host, const std::vector<std::string>& words, Console& console);

/// The same, but a failure is thrown, with its kind.
int execute(Host& host, const std::vector<std::string>& words, Console& console);

/// The same for a plugin or an intent: returns the output, and throws if the command fails.
std::string run_quietly(Host& host, const std::vector<std::string>& words);

/// The same, but the output goes to `sink` as it is printed, and secrets are masked in what is thrown.
void run_into(Host& host, const std::vector<std::string>& words, const std::function<void(std::string_view)>& sink);

}  // namespace sluice::core
