#pragma once

#include <sluice/plugin.hpp>

namespace openpgp {

/// Decrypt and Verify.
void add_opening(sluice::Plugin& plugin);

/// Encrypt and Sign.
void add_sealing(sluice::Plugin& plugin);

}  // namespace openpgp
