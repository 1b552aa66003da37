#include "account.hpp"

#include <fmt/format.h>

#include <sluice/settings.hpp>

#include "address.hpp"

namespace mail {

void SmtpAccount::check() const {
  if (server.empty() && *this != SmtpAccount{}) {
    throw sluice::invalid("SmtpServer is missing; give it in the same place as the other parameters of the server");
  }
  if (server.find_first_of("/@?#[] ") != std::string::npos || std::ranges::count(server, ':') == 1) {
    throw sluice::invalid("SmtpServer must be just a host name or address; the port is SmtpServerPort");
  }
  if (!user.empty() && security == Security::none) {
    throw sluice::invalid("a password is never sent unencrypted; set SmtpSecurity to STARTTLS or TLS");
  }
}

std::string SmtpAccount::url() const {
  const int usual_port = security == Security::starttls ? 587 : security == Security::tls ? 465 : 25;
  const bool is_ipv6 = server.find(':') != std::string::npos;
  return fmt::format("{}{}:{}", security == Security::tls ? "smtps://" : "smtp://",
                     is_ipv6 ? '[' + server + ']' : server, port != 0 ? port : usual_port);
}

void Settings::describe(sluice::Spec<Settings>& spec) {
  spec.summary("The mail server of each <Mail> step, and of a notifier that names none.");
  SmtpAccount::describe(spec, "The host name or address of the mail server.");
  spec.param("From", &Settings::from).help("The sender, for each step and notifier that gives none.");
}

void Settings::configure() const {
  check();
  if (!from.empty()) {
    parse_mailbox("From", from);
  }
}

SmtpAccount account_of_site(const sluice::Host& host) {
  const auto settings = sluice::settings<Settings>(host);
  if (settings.server.empty()) {
    throw sluice::invalid("there is no mail server; give the component \"mail\" the parameter SmtpServer");
  }
  return static_cast<const SmtpAccount&>(settings);
}

}  // namespace mail
