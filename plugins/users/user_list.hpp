// The users of a site, and the file <users> that lists them.
#pragma once

#include <map>
#include <set>
#include <sluice/site_file.hpp>

namespace sluice::users {

struct User {
  std::string hash{};
  std::set<std::string> roles{};

  /// With those that admin and operator include.
  std::set<std::string> all_roles() const;
  /// Keeps the hash if it is the same password, so that nobody is logged out for nothing.
  void set_password(std::string_view password);
  /// Words with commas or blanks between them.
  void set_roles(std::string_view words);
};

using UserList = std::map<std::string, User, std::less<>>;

constexpr std::size_t most_users = 1000;

/// Invalid if it could not be a user's name.
void check_user_name(std::string_view name);

/// How to read a file that is offered as an update. It may have plain passwords, and leave out those that stay.
struct Update {
  const UserList& before;
  std::function<void()> on_progress;
};

/// `name` is for messages. Without `update`, each user must have a hash.
UserList parse_users(const Host& host, const std::string& name, std::string_view bytes, const Update* update = nullptr);

/// Lines such as "agent/roles=admin" and "-agent".
void apply_changes(UserList& users, const std::vector<Change>& changes, const std::function<void()>& on_progress);

/// Replaces the users who have no role. Invalid if that would give or change a user who has one.
void replace_network_users(UserList& users, const UserList& network_users);

std::string print_users(const UserList& users);

}  // namespace sluice::users
