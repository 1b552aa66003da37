// The site's users, their roles, and its access list. The shipped plugin "users" provides this service.
//
// A fresh home has no user. An operator makes them so, with the password on standard input:
//
//   sluice user add agent --role operator < password.txt     (--role may be repeated, or left out)
//   sluice user password agent < password.txt
//   sluice user roles agent viewer                           (replaces the roles)
//   sluice user remove agent
//   sluice user list
//   sluice acl apply micro-acl.xml
//   sluice acl remove
#pragma once

#include <sluice/abi/base.h>

#define SLUICE_USERS "sluice.users/1"

/// A site may add roles of its own. Of these three, each includes the one before it.
#define SLUICE_ROLE_VIEWER "viewer"
#define SLUICE_ROLE_OPERATOR "operator"
#define SLUICE_ROLE_ADMIN "admin"

typedef int32_t sluice_access;
enum {
  SLUICE_ACCESS_PUT = 0,
  SLUICE_ACCESS_TAKE = 1,
  SLUICE_ACCESS_BROWSE = 2,
};

typedef struct sluice_access_request {
  uint32_t size;
  sluice_access access;
  sluice_str user;     ///< Already authenticated.
  sluice_str queue;    ///< A configured queue or topic, by its purpose, name or JNDI key.
  sluice_str address;  ///< The client's IP address, without a port. If it is empty, no rule permits by network.
} sluice_access_request;

/// Any thread, and several at once, also during a run. Names of users are case-sensitive; roles are in lower case.
typedef struct sluice_users {
  uint32_t size;
  void* self;
  /// Checks a password. That takes tens of milliseconds on purpose, whether or not the user exists, unless this very
  /// password was accepted before. If it is right, `stamp` gets the user's stamp, and `role` one write for each role
  /// that the user has, included ones too. If not, nothing is written, and the status is still OK.
  sluice_status (*authenticate)(void* self, sluice_str name, sluice_str password, sluice_sink stamp, sluice_sink role,
                                sluice_error* error);
  /// Cheap. Writes a short text that changes with the user's password and roles, or nothing if there is no such user.
  sluice_status (*stamp)(void* self, sluice_str name, sluice_sink stamp, sluice_error* error);
  /// Cheap. If the site has an access list, that decides. Without one, a viewer may browse, and an operator may also
  /// put and take; but only an admin may use a control queue, or put on a dispatcher's work queue.
  /// An unknown user may do nothing, and nobody may use an unknown queue.
  sluice_status (*may)(void* self, const sluice_access_request* request, bool* allowed, sluice_error* error);
  /// Cheap. The number of users.
  sluice_status (*count)(void* self, uint64_t* users, sluice_error* error);
} sluice_users;
