#include "heartbeat.hpp"

#include <openssl/evp.h>

#include <array>

namespace bridge {
namespace {

std::string sha256(std::string_view text) {
  std::array<unsigned char, 32> digest{};
  if (EVP_Digest(text.data(), text.size(), digest.data(), nullptr, EVP_sha256(), nullptr) != 1) {
    throw sluice::failed("OpenSSL cannot compute SHA-256");
  }
  constexpr std::string_view digits = "0123456789abcdef";
  std::string hex;
  for (const unsigned char byte : digest) {
    hex.append({digits[byte >> 4U], digits[byte & 15U]});
  }
  return hex;
}

}  // namespace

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
                           {"ConfigHash", sha256(host.command({"config", "show"}))}};
  return beat;
}

}  // namespace bridge
