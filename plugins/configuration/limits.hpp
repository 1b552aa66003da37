// What only the site's own files may change: whatever lets code run, directly or by way of a file that is written.
#pragma once

#include "document.hpp"

namespace sluice::configuration {

/// Invalid if a message may not turn the one configuration into the other.
void check_limits(const Host& host, Document& before, Document& after);

}  // namespace sluice::configuration
