#pragma once

#include <sluice/posix.hpp>

#include "link.hpp"

namespace amqp {

/// A connected socket that never blocks. Unavailable if no address of the server answers in time, or the source stops.
sluice::Descriptor dial(const bridge::Account& account, const sluice::Source& source);

}  // namespace amqp
