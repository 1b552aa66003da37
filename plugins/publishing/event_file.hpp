// The XML file of export, import and replace.
#pragma once

#include "polled_event.hpp"

namespace publishing {

std::string write_event_file(const std::vector<PolledEvent>& events);

/// Each event has been checked. A fault is `invalid`, as "FILE:LINE: reason".
std::vector<PolledEvent> read_event_file(sluice::Host& host, std::string_view profile, const std::string& file,
                                         std::string_view bytes);

}  // namespace publishing
