// A service runs in its provider's process, with that one's rights. So where it acts on files or the network for an
// isolated plugin, the host first looks whether the plugin could have done that itself.
#pragma once

#include <memory>
#include <string_view>

#include "wire/setup.hpp"

namespace sluice::core {

/// Gives the table that a process with this confinement may use. Fails if it may not use the service at all.
std::shared_ptr<const void> guard_service(std::string_view name, std::shared_ptr<const void> table,
                                          const wire::Confinement& confinement);

}  // namespace sluice::core
