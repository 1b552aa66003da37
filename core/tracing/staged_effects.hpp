#pragma once

#include "tracing/lens.hpp"
#include "work/transaction.hpp"

namespace sluice::core {

/// Adds to the trace what the transaction would commit. Past `most` of one sort, it only counts.
void add_staged_effects(Transaction& transaction, const Lens& lens, std::size_t most, Trace& trace);

}  // namespace sluice::core
