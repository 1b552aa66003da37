#include "control/command.hpp"

#include "work/header_limit.hpp"

namespace sluice::core {

std::vector<std::string> Call::all(const std::string& name) const {
  return has(name) ? arguments.at(name) : std::vector<std::string>{};
}

std::int64_t Call::number(const std::string& name) const { return to_number(text(name)).value_or(0); }

Headers Call::headers() const {
  const auto pairs = all("header");
  check_header_count(pairs.size());
  Headers given;
  for (const std::string& pair : pairs) {
    const auto equals = pair.find('=');
    if (equals == 0 || equals == std::string::npos) {
      throw UsageError("the header " + in_quotes(pair) + " is not written as Name=Value");
    }
    given.set({pair.substr(0, equals), pair.substr(equals + 1)});
  }
  return given;
}

Parameter argument(std::string name, std::string help, std::uint32_t flags) {
  return option(std::move(name), std::move(help), flags | SLUICE_PARAM_POSITIONAL);
}

Parameter option(std::string name, std::string help, std::uint32_t flags) {
  return {std::move(name), std::move(help), SLUICE_PARAM_TEXT, flags};
}

Parameter number_option(std::string name, std::string help, std::string fallback, std::int64_t most) {
  return {std::move(name), std::move(help), SLUICE_PARAM_INTEGER, 0, std::move(fallback), {}, {}, 0, most};
}

Parameter flag(std::string name, std::string help) { return {std::move(name), std::move(help), SLUICE_PARAM_BOOLEAN}; }

Parameter header_option(std::string help) {
  return {"header", std::move(help), SLUICE_PARAM_TEXT, repeated, "", {"H"}};
}

}  // namespace sluice::core
