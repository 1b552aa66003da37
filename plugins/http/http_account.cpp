#include "http_account.hpp"

#include <Poco/Checksum.h>
#include <fmt/format.h>

namespace sluice::http {

std::string_view server_part(std::string_view url) {
  const auto scheme_end = url.find("://");
  return url.substr(0, url.find_first_of("/?#", scheme_end == std::string_view::npos ? 0 : scheme_end + 3));
}

std::string target_of(std::string_view url) {
  if (std::ranges::any_of(url, [](unsigned char byte) { return byte <= ' '; })) {
    throw invalid("Url cannot have blanks or control characters; in a URL, write a blank as %20");
  }
  const std::string_view rest = url.substr(0, url.find('#')).substr(server_part(url).size());
  return std::string(rest.starts_with('/') ? "" : "/").append(rest);
}

void HttpAccount::check_oauth() const {
  if ((oauth_url + oauth_client + oauth_secret + oauth_scope + oauth_audience).empty()) {
    return;
  }
  if (oauth_url.empty() || oauth_client.empty() || oauth_secret.empty()) {
    throw invalid("OAuth2 needs OAuthUrl, OAuthClientId and OAuthClientSecret");
  }
  if (!(token + user + password).empty()) {
    throw invalid("OAuth2 takes the place of a user or a token, so give only one of them");
  }
  HttpAccount issuer;
  issuer.server = oauth_url;
  try {
    issuer.digest();
  } catch (const Error& error) {
    throw invalid(std::string("OAuthUrl: ") + error.what());
  }
}

// No message repeats the URL, which may have a password in it.
void HttpAccount::digest() {
  const auto scheme = lower(server.substr(0, server.find("://")));
  if ((scheme != "http" && scheme != "https") || server.size() == scheme.size()) {
    throw invalid("Url must begin with http:// or https://");
  }
  if (std::ranges::any_of(server + token, [](unsigned char byte) { return byte <= ' '; })) {
    throw invalid("Url and HttpToken cannot have blanks or control characters; in a URL, write a blank as %20");
  }
  auto host = server_part(server).substr(scheme.size() + 3);
  target = target_of(server);
  if (host.find('@') != std::string_view::npos) {
    throw invalid("Url cannot have a user or password in it: give them as HttpUser and HttpPassword");
  }
  if (const auto colon = host.rfind(':'); colon != std::string_view::npos && !host.ends_with(']')) {
    port = to_number<std::uint16_t>(host.substr(colon + 1)).value_or(0);
    host = host.substr(0, colon);
    if (port == 0) {
      throw invalid("the port in Url must be a number from 1 to 65535; a password belongs in HttpPassword");
    }
  }
  if (!token.empty() && !(user.empty() && password.empty())) {
    throw invalid("give either HttpToken, or HttpUser and HttpPassword");
  }
  check_oauth();
  check_proxy();
  set_endpoint(scheme, host, scheme == "https" ? 443 : 80);
  if (!token.empty() || !oauth_url.empty()) {
    // An intent finds its credentials by its endpoint, and two URLs on one server may each have a token of their own.
    Poco::Checksum mark;
    mark.update(target);
    endpoint = fmt::format("{}://bearer-{}@{}", scheme, mark.checksum(), authority);
  }
  origin = scheme + "://" + authority;
}

}  // namespace sluice::http
