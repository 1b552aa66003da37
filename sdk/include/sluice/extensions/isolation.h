// What a plugin needs of the machine. An isolated plugin runs in a process of its own, where the kernel denies it the
// rest. In the host's process nothing is denied, and operators are only shown the list.
//
// Without asking, an isolated plugin may read the system's libraries, use the folder in TMPDIR, and use the files and
// folders that the site gives as values of its parameters: those of the type SLUICE_PARAM_PATH, and those that mean a
// folder or a file. If a header can set one of those, it may use all of the site's roots.
#pragma once

#include <sluice/abi/host.h>

#define SLUICE_ISOLATION "sluice.isolation/1"

typedef int32_t sluice_right;
enum {
  SLUICE_RIGHT_NONE = 0,      ///< Says that the plugin needs nothing more than the above.
  SLUICE_RIGHT_READ = 1,      ///< A file, or a folder with all below it. A relative path begins in the home.
  SLUICE_RIGHT_WRITE = 2,     ///< The same, to read and change. A missing folder in the home is created.
  SLUICE_RIGHT_CONNECT = 3,   ///< A TCP port on any server, or all ports if it is empty. UDP comes with it, for DNS.
  SLUICE_RIGHT_LISTEN = 4,    ///< A TCP port of this machine, or all ports if it is empty.
  SLUICE_RIGHT_PROGRAMS = 5,  ///< To start other programs, which have the same rights.
  /// The plugin cannot work in a process of its own. The text ends the sentence "It cannot be isolated, because ...".
  SLUICE_RIGHT_HOST_PROCESS = 6,
};

/// The extension SLUICE_ISOLATION. During the plugin's `declare` only.
typedef struct sluice_isolation_api {
  uint32_t size;
  /// With any call of this, the plugin also says that its list is complete.
  sluice_status (*need)(sluice_host* host, sluice_right right, sluice_str what, sluice_error* error);
} sluice_isolation_api;
