#include "tokens.hpp"

#include <fmt/format.h>

#include <sluice/payload/json.hpp>
#include <sluice/percent.hpp>

#include "content_coding.hpp"
#include "http_connection.hpp"

namespace sluice::http {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using payload::Json;

constexpr SizeLimit longest_reply{std::uint64_t{256} << 10U, "256 KiB"};

struct Grant {
  std::string token;
  std::chrono::milliseconds lifetime;
};

/// The token's server is reached in the same way as the account's own. A redirect would take the secret elsewhere.
std::shared_ptr<const transfer::Account> account_at_issuer(const HttpAccount& site) {
  HttpAccount issuer;
  static_cast<transfer::Proxy&>(issuer) = site;
  issuer.server = site.oauth_url;
  issuer.authorities = site.authorities;
  issuer.timeout_seconds = site.timeout_seconds;
  issuer.redirects = "NONE";
  if (site.oauth_login == "BASIC") {
    issuer.user = percent_encode(site.oauth_client);
    issuer.password = percent_encode(site.oauth_secret);
  }
  return transfer::finish_account(std::move(issuer));
}

std::string form_for(const HttpAccount& site) {
  std::string form = "grant_type=client_credentials";
  const auto add = [&](std::string_view name, const std::string& value) {
    if (!value.empty()) {
      form += fmt::format("&{}={}", name, percent_encode(value));
    }
  };
  add("scope", site.oauth_scope);
  add("audience", site.oauth_audience);
  if (site.oauth_login == "FORM") {
    add("client_id", site.oauth_client);
    add("client_secret", site.oauth_secret);
  }
  return form;
}

/// The parser's own message is dropped, since no part of this text may be shown.
Json parse_quietly(std::string_view text) {
  try {
    return Json::parse(text);
  } catch (const Error&) {
    return {};
  }
}

std::string field_of(const Json& reply, std::string_view name) {
  const Json* field = reply.find(name);
  return field != nullptr && (field->is(Json::Type::string) || field->is(Json::Type::number)) ? field->text : "";
}

/// Of a refusal only the standard's code is told, such as invalid_client. The rest might quote the secret.
std::string refusal_in(long status, const Json& reply) {
  const std::string code = field_of(reply, "error");
  const bool is_code =
      !code.empty() && code.size() <= 40 && code.find_first_not_of("abcdefghijklmnopqrstuvwxyz_") == std::string::npos;
  return fmt::format("status {}{}", status, is_code ? ", " + code : "");
}

Grant grant_in(const Json& reply) {
  const std::string token = field_of(reply, "access_token");
  if (token.empty() || std::ranges::any_of(token, [](char letter) { return letter <= ' ' || letter > '~'; })) {
    throw unavailable("the reply is no JSON with a usable access_token");
  }
  if (const std::string type = field_of(reply, "token_type"); !type.empty() && !same_name(type, "Bearer")) {
    throw unavailable("the token_type is not Bearer");
  }
  // Some servers give the number as a string, and some give none.
  const double seconds = to_number<double>(field_of(reply, "expires_in")).value_or(3600);
  const std::chrono::duration<double> lifetime(seconds > 0 ? std::min(seconds, 86'400.0) : 0);
  return {token, std::chrono::duration_cast<std::chrono::milliseconds>(lifetime)};
}

Grant fetch(transfer::RemoteConnection& owner, const HttpAccount& site) {
  HttpConnection connection({owner.host(), account_at_issuer(site), std::make_shared<transfer::Throttle>()});
  // So the step's Timeout and the host's stop reach this request too.
  connection.observe([&](std::uint64_t /*bytes*/) { owner.advance(0); });
  const std::string form = form_for(site);
  const transfer::Content content(form);
  Request request{"POST",
                  connection.client().site().target,
                  {{"Content-Type", "application/x-www-form-urlencoded"}, {"Accept", "application/json"}},
                  &content};
  request.also_good = {400, 401, 403};
  std::string encoded;
  request.on_data = [&](std::string_view piece) { longest_reply.check(encoded.append(piece).size()); };
  const Response response = connection.client().send(request);
  std::string text;
  const auto feed = [&](const transfer::Sink& sink) { sink(encoded); };
  if (response.good()) {
    decode(response.codings(), feed, longest_reply, [&](std::string_view piece) { text += piece; });
  }
  if (response.status != 200) {
    throw unavailable(refusal_in(response.status, parse_quietly(text)));
  }
  return grant_in(parse_quietly(text));
}

}  // namespace

Tokens::Entry& Tokens::entry_for(const HttpAccount& site) {
  const std::scoped_lock lock(mutex_);
  return entries_[make_record(site.oauth_url, site.oauth_client, site.oauth_secret, site.oauth_scope,
                              site.oauth_audience, site.oauth_login)];
}

std::string Tokens::fresh_token(const Entry& entry) {
  const std::scoped_lock lock(mutex_);
  return Clock::now() < entry.renew_at ? entry.token : "";
}

std::string Tokens::get(transfer::RemoteConnection& owner) {
  const auto& site = static_cast<const HttpAccount&>(owner.account());
  Entry& entry = entry_for(site);
  std::unique_lock fetching(entry.fetching, std::defer_lock);
  owner.alive();
  // By the wall clock, because the thread sanitizer does not know the wait by the steady one.
  while (!fetching.try_lock_until(std::chrono::system_clock::now() + 100ms)) {
    owner.waiting();
  }
  if (std::string token = fresh_token(entry); !token.empty()) {
    return token;
  }
  const auto asked_at = Clock::now();
  try {
    const Grant grant = fetch(owner, site);
    const std::scoped_lock lock(mutex_);
    entry.token = grant.token;
    entry.renew_at = asked_at + grant.lifetime - std::min<std::chrono::milliseconds>(grant.lifetime / 2, 60s);
    return grant.token;
  } catch (const Error& error) {
    owner.advance(0);  // If it is the step's time that is up, this says so.
    throw unavailable(fmt::format("cannot get an OAuth2 token for {}: {}", site.origin, error.what()));
  }
}

void Tokens::forget(const HttpAccount& site, const std::string& refused) {
  Entry& entry = entry_for(site);
  const std::scoped_lock lock(mutex_);
  if (entry.token == refused) {
    entry.token.clear();
  }
}

}  // namespace sluice::http
