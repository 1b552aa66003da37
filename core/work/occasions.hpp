#pragma once

#include <sluice/extensions/occasions.h>

#include "work/run.hpp"

namespace sluice::core {

extern const sluice_occasions_api occasions_api;

/// The id of the message that stands for the run's input in the error store, if that input is no message itself.
/// A retry of that message is known as the same input.
std::string id_for_parked_copy(Run& run);

}  // namespace sluice::core
