#pragma once

#include "child/guest.hpp"

namespace sluice::child {

/// Gives each line that the host sends a thread. The process ends when the host does.
[[noreturn]] void serve(Guest::Loader loader);

}  // namespace sluice::child
