// What a plugin needs of the machine when it is isolated. sluice/extensions/isolation.h has the rules.
//
//   SLUICE_PLUGIN(plugin) {
//     sluice::need_to_read(plugin, "/srv/prices");
//     sluice::need_to_connect(plugin, 443);
//   }
#pragma once

#include <sluice/extensions/isolation.h>

#include <sluice/plugin.hpp>

namespace sluice {
namespace abi {

/// A host that cannot isolate plugins denies them nothing, so it need not be told.
inline void need_right(Plugin& plugin, sluice_right right, std::string_view what = {}) {
  sluice_host* const host = plugin.host().handle();
  if (const void* table = host->api->extension(host, str(SLUICE_ISOLATION))) {
    call(static_cast<const sluice_isolation_api*>(table)->need, host, right, str(what));
  }
}

inline std::string port_or_any(std::optional<std::uint16_t> port) { return port ? std::to_string(*port) : ""; }

}  // namespace abi

/// The plugin needs only what its parameters name.
inline void need_no_rights(Plugin& plugin) { abi::need_right(plugin, SLUICE_RIGHT_NONE); }

inline void need_to_read(Plugin& plugin, std::string_view path) { abi::need_right(plugin, SLUICE_RIGHT_READ, path); }

inline void need_to_write(Plugin& plugin, std::string_view path) { abi::need_right(plugin, SLUICE_RIGHT_WRITE, path); }

/// To this TCP port of any server, or to any port.
inline void need_to_connect(Plugin& plugin, std::optional<std::uint16_t> port = {}) {
  abi::need_right(plugin, SLUICE_RIGHT_CONNECT, abi::port_or_any(port));
}

inline void need_to_listen(Plugin& plugin, std::optional<std::uint16_t> port = {}) {
  abi::need_right(plugin, SLUICE_RIGHT_LISTEN, abi::port_or_any(port));
}

inline void need_to_start_programs(Plugin& plugin) { abi::need_right(plugin, SLUICE_RIGHT_PROGRAMS); }

/// `because` ends the sentence "It cannot be isolated, because ...".
inline void need_host_process(Plugin& plugin, std::string_view because) {
  abi::need_right(plugin, SLUICE_RIGHT_HOST_PROCESS, because);
}

}  // namespace sluice
