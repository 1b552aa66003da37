#include "admission.hpp"

#include <openssl/crypto.h>

#include <sluice/base64.hpp>
#include <sluice/sha256.hpp>

namespace web {
namespace {

using Signature = Admission::Signature;

constexpr std::size_t shortest_token = 16;

/// The time that this takes tells nothing of the secret, not even its length.
bool is_same_secret(std::string_view one, std::string_view other) {
  const std::string first = sluice::sha256_hex(one);
  const std::string second = sluice::sha256_hex(other);
  return CRYPTO_memcmp(first.data(), second.data(), first.size()) == 0;
}

/// The 32 bytes of the HMAC-SHA256 of `prefix` and the body.
std::string hmac_of(const std::string& secret, std::string_view prefix, const Upload& upload) {
  const auto require = [](bool success) {
    if (!success) {
      throw sluice::failed("OpenSSL cannot compute an HMAC");
    }
  };
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      EVP_PKEY_new_raw_private_key(EVP_PKEY_HMAC, nullptr, reinterpret_cast<const unsigned char*>(secret.data()),
                                   secret.size()),
      EVP_PKEY_free);
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  require(key && context && EVP_DigestSignInit(context.get(), nullptr, EVP_sha256(), nullptr, key.get()) == 1);
  const auto add = [&](std::string_view piece) {
    require(EVP_DigestSignUpdate(context.get(), piece.data(), piece.size()) == 1);
  };
  add(prefix);
  upload.read(add);
  std::string mac(32, '\0');
  std::size_t size = mac.size();
  require(EVP_DigestSignFinal(context.get(), reinterpret_cast<unsigned char*>(mac.data()), &size) == 1);
  return mac;
}

/// What a request says that its signature is.
struct Claim {
  std::string time{};  ///< In seconds, if the form signs one.
  std::vector<std::string> signatures{};
};

/// GitHub sends "sha256=HEX", and Stripe "t=SECONDS,v1=HEX", with a v1 for each of its keys.
Claim claim_in(std::string_view header, Signature form) {
  if (form == Signature::base64) {
    return {.signatures = {std::string(header)}};
  }
  if (form == Signature::hex) {
    return {.signatures = {sluice::lower(header)}};
  }
  const std::string label = form == Signature::github ? "sha256=" : "v1=";
  Claim claim;
  for (const std::string& part : sluice::split(sluice::lower(header), ", ")) {
    if (part.starts_with(label)) {
      claim.signatures.push_back(part.substr(label.size()));
    } else if (form == Signature::stripe && part.starts_with("t=")) {
      claim.time = part.substr(2);
    }
  }
  return claim;
}

Refusal stranger(Exchange& exchange, const std::string& challenge, const std::string& reason) {
  exchange.response_headers.set({"WWW-Authenticate", challenge});
  return {401, reason};
}

/// What follows the scheme in the header Authorization, if that has this scheme.
std::optional<std::string> credentials_for(const Exchange& exchange, std::string_view scheme) {
  const auto words = sluice::split(exchange.headers.get("Authorization"), " ");
  return words.size() == 2 && sluice::same_name(words[0], scheme) ? std::optional(words[1]) : std::nullopt;
}

}  // namespace

void Admission::check_admission() const {
  const bool is_guarded = !sluice::split(users, ", ").empty() || takes_tokens() || signature != Signature::none;
  if (!is_guarded && !open) {
    throw sluice::invalid("say who may call: give Users, a Token or a Signature, or else Open=\"TRUE\"");
  }
  if (is_guarded && open) {
    throw sluice::invalid("an endpoint that is Open has no Users, Token or Signature");
  }
  const auto is_short = [](const auto& entry) { return entry.second.size() < shortest_token; };
  if ((!token.empty() && token.size() < shortest_token) || std::ranges::any_of(caller_tokens, is_short)) {
    throw sluice::invalid("a token needs 16 characters or more, so that it cannot be guessed");
  }
  if (!token_header.empty() && !takes_tokens()) {
    throw sluice::invalid("TokenHeader needs a Token");
  }
  if (signature == Signature::none && !(secret + old_secret + signature_header).empty()) {
    throw sluice::invalid("say in Signature which form the signature has");
  }
  if (signature != Signature::none && (secret.empty() || header_of_signature().empty())) {
    throw sluice::invalid("a Signature needs a SignatureSecret and, for HEX or BASE64, a SignatureHeader");
  }
}

std::string Admission::header_of_signature() const {
  if (signature_header.empty() && signature == Signature::github) {
    return "X-Hub-Signature-256";
  }
  if (signature_header.empty() && signature == Signature::stripe) {
    return "Stripe-Signature";
  }
  return signature_header;
}

bool Admission::is_credential(std::string_view header) const {
  const std::vector<std::string> names{"Authorization", "Proxy-Authorization", "Cookie", token_header,
                                       header_of_signature()};
  return std::ranges::any_of(names, [&](const std::string& name) { return sluice::same_name(name, header); });
}

std::optional<std::string> Admission::holder_of_token(const Exchange& exchange) const {
  const std::string given = token_header.empty() ? credentials_for(exchange, "Bearer").value_or("")
                                                 : std::string(exchange.headers.get(token_header));
  std::optional<std::string> holder;
  if (!token.empty() && is_same_secret(token, given)) {
    holder = "token";
  }
  for (const auto& [name, own] : caller_tokens) {
    if (is_same_secret(own, given)) {
      holder = "token:" + name;
    }
  }
  return holder;
}

std::string Admission::identify(Exchange& exchange, Gate& gate) const {
  if (signature != Signature::none && exchange.headers.get(header_of_signature()).empty()) {
    throw stranger(exchange, "Signature", "the header " + header_of_signature() + " is missing");
  }
  const auto names = sluice::split(users, ", ");
  if (names.empty() && !takes_tokens()) {
    return open ? "anybody" : "signature";
  }
  if (auto holder = holder_of_token(exchange)) {
    return *holder;
  }
  // The console's cookie does not count here, since a browser sends that without being asked.
  if (names.empty() || !credentials_for(exchange, "Basic")) {
    throw stranger(exchange, names.empty() ? "Bearer" : R"(Basic realm="Sluice", charset="UTF-8")",
                   "the credentials are missing or wrong");
  }
  const std::string name = gate.identify(exchange).name;
  if (std::ranges::count(names, name) == 0) {
    throw Refusal(403, "this user may not call this endpoint");
  }
  return "user:" + name;
}

void Admission::verify(Exchange& exchange, const Upload& upload) const {
  if (signature == Signature::none) {
    return;
  }
  const Claim claim = claim_in(exchange.headers.get(header_of_signature()), signature);
  const auto is_signed_with = [&](const std::string& key) {
    const std::string mac = hmac_of(key, signature == Signature::stripe ? claim.time + '.' : "", upload);
    const std::string right = signature == Signature::base64 ? sluice::to_base64(mac) : sluice::lower_hex(mac);
    return std::ranges::any_of(claim.signatures, [&](const std::string& one) { return is_same_secret(one, right); });
  };
  if (!is_signed_with(secret) && (old_secret.empty() || !is_signed_with(old_secret))) {
    throw stranger(exchange, "Signature", "the signature is wrong");
  }
  const auto signed_at = std::int64_t{sluice::to_number<std::uint32_t>(claim.time).value_or(0)} * 1000;
  if (signature == Signature::stripe && std::abs(wall_time() - signed_at) > window.count()) {
    throw stranger(exchange, "Signature", "the signature's time is too far from the present");
  }
}

}  // namespace web
