// A binary OpenPGP message is refused, or handed on as it is. Two in armour that were joined are always refused.
#include "in_memory.hpp"
#include "openpgp/framing.hpp"
#include "target.hpp"

namespace {

constexpr std::uint64_t max_size = std::uint64_t{1} << 20U;

/// What RNP would be given. None if the input is refused.
std::optional<std::string> message_in(std::string_view input) {
  fuzz::RunInMemory memory(input);
  sluice::Host host(nullptr);
  sluice::Run run(&memory, host);
  openpgp::looks_encrypted(run.body());
  std::optional<std::string> bytes;
  fuzz::accepts([&] { bytes = openpgp::one_message(run, run.body(), max_size).bytes.text(sluice::Body::all); });
  return bytes;
}

}  // namespace

FUZZ_TARGET(input) {
  const auto message = message_in(input);
  if (message && input.starts_with("-----BEGIN PGP")) {
    REQUIRE(!message_in(std::string(input) + '\n' + std::string(input)));
  } else if (message && input.find("-----BEGIN PGP") == std::string_view::npos) {
    REQUIRE(*message == input);
  }
}
