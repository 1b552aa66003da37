#include "account.hpp"

namespace bridge {

void Account::check(const Scheme& scheme) {
  const std::string name(scheme.name);
  // The URL is never shown here, in case somebody has put a password in it.
  const auto misfit = [&] {
    return sluice::invalid("Url must be " + name + "s://HOST[:PORT] or " + name +
                           "://HOST[:PORT]; a login belongs in User and Password");
  };
  url = sluice::trim(url);
  tls = sluice::lower(url).starts_with(name + "s://");
  if (!tls && !sluice::lower(url).starts_with(name + "://")) {
    throw misfit();
  }
  server = url.substr(url.find("://") + 3);
  if (server.ends_with('/')) {
    server.pop_back();
  }
  port = tls ? scheme.tls_port : scheme.plain_port;
  if (const auto colon = server.rfind(':'); colon != std::string::npos && !server.ends_with(']')) {
    port = sluice::to_number<std::uint16_t>(server.substr(colon + 1)).value_or(0);
    server.resize(colon);
  }
  const bool is_ipv6 = server.starts_with('[') && server.ends_with(']');
  server = is_ipv6 ? server.substr(1, server.size() - 2) : server;
  if (port == 0 || server.empty() || server.find_first_of(is_ipv6 ? "/@?#[] " : "/@?#[] :") != std::string::npos) {
    throw misfit();
  }
  if (!tls && !(ca_file.empty() && certificate_file.empty())) {
    throw sluice::invalid("CaFile and CertificateFile need TLS; begin Url with " + name + "s://");
  }
  if (certificate_file.empty() != key_file.empty()) {
    throw sluice::invalid("give both CertificateFile and KeyFile, or neither");
  }
  if (user.empty() && !password.empty()) {
    throw sluice::invalid("Password needs a User");
  }
}

}  // namespace bridge
