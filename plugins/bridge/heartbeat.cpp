#include "heartbeat.hpp"

#include <sluice/sha256.hpp>

namespace bridge {

Heartbeat take_pulse(const sluice::Host& host, std::uint64_t backlog) {
  using sluice::HeaderType;
  Heartbeat beat;
  bool healthy = true;
  try {
    beat.body = host.command({"status"});
  } catch (const sluice::Error& report) {
    healthy = false;
    beat.body = report.what();
  }
  beat.envelope.headers = {{"MessagePurpose", "Heartbeat"},
                           {"LocationId", host.location_id()},
                           {"Healthy", healthy ? "true" : "false", HeaderType::boolean},
                           {"Backlog", std::to_string(backlog), HeaderType::int64},
                           // Secrets are masked in this, so the hash is no help in guessing one.
                           {"ConfigHash", sluice::sha256_hex(host.command({"config", "show"}))}};
  return beat;
}

}  // namespace bridge
