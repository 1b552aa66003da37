#include "assets.hpp"

#include <utility>

namespace web {

std::string_view asset(std::string_view path) {
  static constexpr std::pair<std::string_view, std::string_view> assets[] = {
#include "assets.inc"
  };
  for (const auto& [name, text] : assets) {
    if (name == path) {
      return text;
    }
  }
  return {};
}

}  // namespace web
