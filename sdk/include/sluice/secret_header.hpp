#pragma once

#include <array>
#include <sluice/text.hpp>

namespace sluice {

/// Whether a header's name says that it holds a secret, which a step should then not pass on to the next hop.
inline bool is_secret_header(std::string_view name) {
  const std::string lowered = lower(name);
  constexpr std::array endings{"password", "passphrase", "secret", "token", "authorization"};
  return std::ranges::any_of(endings, [&](std::string_view ending) { return lowered.ends_with(ending); });
}

}  // namespace sluice
