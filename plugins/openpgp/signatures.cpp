#include "signatures.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace openpgp {
namespace {

using sluice::invalid;

/// What one signature proves.
struct Verdict {
  std::string signer{};     ///< Empty if it proves nothing.
  std::string complaint{};  ///< Why not.
};

Verdict judge(rnp_op_verify_signature_t checked, const Keyring& keyring) {
  rnp_signature_handle_t made = nullptr;
  if (rnp().op_verify_signature_get_handle(checked, &made) != RNP_SUCCESS) {
    return {.complaint = "the signature cannot be read"};
  }
  const Owned<rnp_signature_handle_t> signature(made, rnp().signature_handle_destroy);
  const std::string stranger = fmt::format("the signature is by the key {}, which is not in SignedBy",
                                           text_from(rnp().signature_get_keyid, signature.get()));
  rnp_key_handle_t found = nullptr;
  if (rnp().op_verify_signature_get_key(checked, &found) != RNP_SUCCESS || found == nullptr) {
    return {.complaint = stranger};
  }
  const Key key(found);
  const std::string owner = key.is_primary() ? key.fingerprint() : text_from(rnp().key_get_primary_fprint, key.get());
  // The keyring also has the site's own keys.
  if (std::ranges::count(keyring.partners(), owner) == 0) {
    return {.complaint = stranger};
  }
  const Key primary = keyring.find(owner);
  const std::string subject = "the signature of " + primary.description();
  // A signature's date is only its maker's word, so the key must be good now.
  for (const Key* part : {&primary, &key}) {
    if (const std::string objection = part->objection(); !objection.empty()) {
      return {.complaint = fmt::format("{} is by a key that {}", subject, objection)};
    }
  }
  const std::string type = text_from(rnp().signature_get_type, signature.get());
  if (!key.allows("sign") || (type != "binary" && type != "text")) {
    return {.complaint = subject + " is not one for data"};
  }
  const std::string hash = text_from(rnp().signature_get_hash_alg, signature.get());
  if (hash == RNP_ALGNAME_SHA1 || hash == RNP_ALGNAME_MD5) {
    return {.complaint = fmt::format("{} uses {}, which can be forged", subject, hash)};
  }
  const rnp_result_t status = rnp().op_verify_signature_get_status(checked);
  if (status == RNP_ERROR_SIGNATURE_EXPIRED) {
    return {.complaint = subject + " has expired, or is dated in the future"};
  }
  if (status != RNP_SUCCESS) {
    throw invalid(subject + " is wrong: the content is not what was signed");
  }
  return {.signer = owner};
}

}  // namespace

std::string require_signer(rnp_op_verify_t verification, const Keyring& keyring) {
  std::size_t count = 0;
  check(rnp().op_verify_get_signature_count(verification, &count), "count signatures");
  Verdict best{.complaint = "the message has no signature, and SignedBy asks for one"};
  for (std::size_t place = 0; place < count; ++place) {
    rnp_op_verify_signature_t checked = nullptr;
    check(rnp().op_verify_get_signature_at(verification, place, &checked), "read a signature");
    if (Verdict verdict = judge(checked, keyring); best.signer.empty()) {
      best = std::move(verdict);
    }
  }
  if (best.signer.empty()) {
    throw invalid(best.complaint);
  }
  return best.signer;
}

}  // namespace openpgp
