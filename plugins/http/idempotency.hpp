#pragma once

#include <sluice/run.hpp>

#include "messages.hpp"

namespace sluice::http {

/// Stands for this step, at this item of this input. It is the same at each attempt, and differs for any other input.
std::string occasion_of(const Run& run);

/// A key by which a server can tell a repeat of this request. It is the same at each attempt at the input that sends
/// the same, and differs for each input, step, item and page.
std::string idempotency_key(Run& run, const Request& request, std::uint64_t page);

}  // namespace sluice::http
