// The service SLUICE_USERS, for C++. users.h has the rules.
//
//   const sluice::Users users(host);
//   if (const auto login = users.authenticate(name, password); login && login->has(SLUICE_ROLE_OPERATOR)) { ... }
#pragma once

#include <sluice/services/users.h>

#include <sluice/host.hpp>

namespace sluice {

enum class Access : sluice_access {
  put = SLUICE_ACCESS_PUT,
  take = SLUICE_ACCESS_TAKE,
  browse = SLUICE_ACCESS_BROWSE,
};

/// A user who has given the right password.
struct Login {
  std::string name;
  std::string stamp{};
  std::vector<std::string> roles{};

  bool has(std::string_view role) const { return std::ranges::count(roles, lower(role)) > 0; }
};

/// Keeps the provider loaded, so hold it for one task only. Unavailable if no active plugin provides the service.
class Users {
 public:
  explicit Users(const Host& host) : table_(host.service<sluice_users>(SLUICE_USERS)) {}

  /// Nothing if the name or the password is wrong.
  std::optional<Login> authenticate(std::string_view name, std::string_view password) const {
    Login login{std::string(name)};
    auto add = [&](std::string_view role) { login.roles.emplace_back(role); };
    abi::call(table_->authenticate, table_->self, abi::str(name), abi::str(password), abi::into(login.stamp),
              abi::sink(add));
    return login.stamp.empty() ? std::nullopt : std::optional(std::move(login));
  }

  /// True if the user still exists, with the same password and roles.
  bool unchanged(const Login& login) const {
    std::string stamp;
    abi::call(table_->stamp, table_->self, abi::str(login.name), abi::into(stamp));
    return !stamp.empty() && stamp == login.stamp;
  }

  bool may(std::string_view user, Access access, std::string_view queue, std::string_view address) const {
    const sluice_access_request request{sizeof request, static_cast<sluice_access>(access), abi::str(user),
                                        abi::str(queue), abi::str(address)};
    bool allowed = false;
    abi::call(table_->may, table_->self, &request, &allowed);
    return allowed;
  }

  std::uint64_t count() const {
    std::uint64_t users = 0;
    abi::call(table_->count, table_->self, &users);
    return users;
  }

 private:
  std::shared_ptr<const sluice_users> table_;
};

}  // namespace sluice
