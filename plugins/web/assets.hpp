#pragma once

#include <string_view>

namespace web {

/// The text of a file that is built into the plugin, such as "console/index.html". Empty if there is none.
std::string_view asset(std::string_view path);

}  // namespace web
