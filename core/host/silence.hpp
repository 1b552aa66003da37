#pragma once

#include <map>
#include <string>

namespace sluice::core {

class Host;

/// The adapters whose input is overdue, each with the deadline that it missed.
std::map<std::string, std::int64_t> overdue_adapters(Host& host);

}  // namespace sluice::core
