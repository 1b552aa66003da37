#pragma once

#include <string>

#include "keyring.hpp"

namespace openpgp {

/// After a verification has been executed: the fingerprint of the partner's primary key that has signed.
///
/// Invalid if none has, if that key has since expired or been revoked, or if any partner's signature is wrong. Further
/// signatures of strangers do not matter.
std::string require_signer(rnp_op_verify_t verification, const Keyring& keyring);

}  // namespace openpgp
