// The answers of commands, the host's and this plugin's own.
#pragma once

#include <nlohmann/json.hpp>
#include <sluice/invocation.hpp>

namespace sluice::fleet {

using Json = nlohmann::ordered_json;

inline Json result_of(const Host& host, Invocation command) {
  return Json::parse(command.even_if_negative().json(host));
}

/// A name or a reason from a site need not be UTF-8.
inline std::string to_text(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

}  // namespace sluice::fleet
