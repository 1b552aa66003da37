#include "config/config.hpp"

#include <fmt/format.h>

#include <sluice/command_error.hpp>
#include <sluice/text.hpp>

#include "base/paths.hpp"
#include "events/topic.hpp"

namespace sluice::core {

const QueueConfig* Config::find_queue(std::string_view key) const {
  const auto found = queue_keys.find(lower(key));
  return found != queue_keys.end() ? &queues[found->second] : nullptr;
}

const QueueConfig& Config::queue(std::string_view key) const {
  if (const QueueConfig* found = find_queue(key)) {
    return *found;
  }
  std::vector<std::string> known;
  for (const QueueConfig& one : queues) {
    known.insert(known.end(), {one.name, one.purpose, one.jndi_key});
  }
  const std::string hint = suggestion(key, known);
  throw not_found(
      fmt::format("unknown queue \"{}\"{}", key, hint.empty() ? fmt::format("; declare it in {}", config_file) : hint));
}

const Section* Config::find_component(std::string_view name) const {
  const auto found = std::ranges::find_if(components, [&](const Section& one) { return same_name(one.name, name); });
  return found != components.end() ? &*found : nullptr;
}

bool Config::listens_to(std::string_view topic) const {
  return std::ranges::any_of(listeners, [&](const EventListener& one) { return subscribes(one.topics, topic); });
}

bool Config::inside_roots(const std::filesystem::path& path) const {
  namespace fs = std::filesystem;
  const auto real = landing_place(home / path);
  return real && std::ranges::any_of(host.roots, [&](const fs::path& root) {
           std::error_code error;
           const fs::path inside = real->lexically_relative(fs::weakly_canonical(home / root, error));
           return !error && !inside.empty() && *inside.begin() != "..";
         });
}

}  // namespace sluice::core
