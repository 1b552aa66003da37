// A library is tried in a process of its own before the host loads it, so that one which crashes or hangs harms
// nothing.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace sluice::core {

struct Engine;

struct Identity {
  std::string name;
  std::string version;
};

struct Triable {
  std::filesystem::path library;
  bool is_isolated = false;
};

/// Invalid, with the cause, unless the library loads, starts and stops. `providers` are the libraries of the plugins
/// whose services it may need.
Identity try_in_child(const Triable& candidate, const std::filesystem::path& home,
                      const std::vector<Triable>& providers);

/// The child's side, on an engine with a store in memory. Its verdict goes to a file beside the library.
void try_here(Engine& engine, const Triable& tried, const std::vector<Triable>& providers);

}  // namespace sluice::core
