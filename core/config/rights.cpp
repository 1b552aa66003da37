#include "config/rights.hpp"

#include <fmt/format.h>

#include <sluice/error.hpp>
#include <sluice/text.hpp>

namespace sluice::core {

Right checked_right(sluice_right kind, std::string_view what) {
  switch (kind) {
    case SLUICE_RIGHT_READ:
    case SLUICE_RIGHT_WRITE:
      if (what.empty() || what.find('\0') != std::string_view::npos) {
        throw invalid(in_quotes(what) + " is no path");
      }
      break;
    case SLUICE_RIGHT_CONNECT:
    case SLUICE_RIGHT_LISTEN:
      if (!what.empty() && to_number<std::uint16_t>(what).value_or(0) == 0) {
        throw invalid(in_quotes(what) + " is no port from 1 to 65535");
      }
      break;
    case SLUICE_RIGHT_NONE:
    case SLUICE_RIGHT_PROGRAMS:
    case SLUICE_RIGHT_HOST_PROCESS:
      break;
    default:
      throw invalid(fmt::format("this host does not know the right {}", kind));
  }
  return {kind, std::string(what)};
}

}  // namespace sluice::core
