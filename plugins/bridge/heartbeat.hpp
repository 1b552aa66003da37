#pragma once

#include <sluice/run.hpp>

namespace bridge {

struct Heartbeat {
  sluice::Envelope envelope;
  std::string body;
};

/// How the site is at this moment. `backlog` is the number of messages that wait to be sent.
Heartbeat take_pulse(const sluice::Host& host, std::uint64_t backlog);

}  // namespace bridge
