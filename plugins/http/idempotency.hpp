#pragma once

#include <sluice/run.hpp>

namespace sluice::http {

/// A key by which a server can tell a repeat of this step's request. It is the same at each attempt at the input, and
/// differs for each input, step, item and page.
std::string idempotency_key(Run& run, std::uint64_t page);

}  // namespace sluice::http
