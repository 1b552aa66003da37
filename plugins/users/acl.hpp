// A micro-acl.xml. Where permit overrides deny and the default is to deny, only its permits matter.
#pragma once

#include <sluice/services/users.hpp>

namespace sluice::users {

struct Network {
  std::uint32_t address = 0;
  std::uint32_t mask = 0;
};

struct Target {
  std::string filter = "#";  ///< A name, in which MQTT's wildcards + and # work.
  bool local_only = false;   ///< Its type is "queue", which a broker does not have.
};

/// A rule whose effect is "permit". An empty list of users or networks means any.
struct Permit {
  int line = 0;
  std::vector<std::string> users{};
  std::vector<Network> networks{};
  std::vector<Target> targets{};
  std::vector<Access> rights{};

  bool names(std::string_view user) const { return users.empty() || std::ranges::count(users, user) > 0; }
  bool grants(Access access) const { return std::ranges::count(rights, access) > 0; }
  bool covers(std::string_view user, std::string_view address) const;
};

struct Acl {
  /// Who may connect at all. Without a policy for the broker, any user may.
  std::optional<std::vector<Permit>> logins{};
  std::vector<Permit> permits{};

  /// `name` is for messages. Invalid if the file says anything that could not be enforced.
  static Acl parse(const Host& host, const std::string& name, std::string_view bytes);

  struct Request {
    std::string_view user;
    Access access;
    std::string_view queue;  ///< Its name.
    std::string_view address;
  };

  bool allows(const Host& host, const Request& request) const;
};

}  // namespace sluice::users
