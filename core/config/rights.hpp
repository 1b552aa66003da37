// What an isolated plugin may do, as the plugin or the site says it. sluice/extensions/isolation.h has the rules.
#pragma once

#include <sluice/extensions/isolation.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace sluice::core {

struct Right {
  sluice_right kind = SLUICE_RIGHT_NONE;
  std::string what{};  ///< A path, a port or a reason.
};

/// Invalid if the kind is unknown, or the text does not fit it.
Right checked_right(sluice_right kind, std::string_view what);

/// What the component "host" says of one plugin, as NAME.Memory, NAME.Read and so on.
struct PluginAllowance {
  std::optional<std::uint64_t> memory{};
  std::vector<Right> rights{};
};

}  // namespace sluice::core
