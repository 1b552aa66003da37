#pragma once

#include "isolation/plugin_process.hpp"

namespace sluice::core {

/// The child's ends of what joins it to the host.
struct ChildEnds {
  int control;
  int output;
  int errors;
};

/// Starts sluice-child in a session of its own. The kernel kills it when the calling thread ends.
pid_t spawn_child(const Launch& launch, ChildEnds ends);

}  // namespace sluice::core
