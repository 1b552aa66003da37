#pragma once

#include "polled_event.hpp"

namespace publishing {

/// Polls once, and stages the event, if there is new data, together with the new key. The state is reserved only after
/// the call, so that a slow one keeps no operator waiting.
///
/// False if the definition has changed meanwhile; the run must then be undone. `tied` is set if two rows share a key.
bool poll_once(sluice::Run& run, PolledEvent event, const std::string& default_queue, bool& tied);

}  // namespace publishing
