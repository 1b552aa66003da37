#pragma once

#include <sluice/host.hpp>

namespace sluice {

/// One of the host's optional tables, from sluice/extensions/. Unavailable if this host is too old to have it.
template <class Table>
const Table& extension(const Host& host, std::string_view name) {
  const void* table = host.handle()->api->extension(host.handle(), abi::str(name));
  if (table == nullptr) {
    throw unavailable("this host lacks the extension " + std::string(name));
  }
  return *static_cast<const Table*>(table);
}

}  // namespace sluice
