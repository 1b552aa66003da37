// What the host says of itself.
#pragma once

#include <sluice/host.hpp>

#include "feature.hpp"

namespace sluice::fleet {

struct Vitals {
  Health health = Health::unhealthy;
  std::vector<std::string> reasons{};
  std::int64_t set_aside = 0;  ///< In the error store, and dead letters.
  std::int64_t backlog = 0;    ///< Of the bridges.
  std::string version{};
  std::int64_t last_error = 0;  ///< The id of the error store's newest entry.
  bool is_in_maintenance = false;
};

/// How many entries of the error store are newer than `after`, and no newer than `last`; up to 1,000.
std::int64_t errors_between(const Host& host, std::int64_t after, std::int64_t last);

Vitals read_vitals(const Host& host);

/// The plugins and flows of one feature, as they lie in the home.
struct Code {
  std::string version{};
  std::vector<std::pair<Part, std::filesystem::path>> files{};
  std::string libraries{};  ///< The digests of its plugins.

  /// Changes with the version, a flow's text or a plugin's library. It is empty if the feature is not installed.
  std::string fingerprint() const;
};

struct Installed {
  explicit Installed(Host& host);

  /// Without a version if it is not installed.
  Code code_of(const std::string& feature) const;

  std::vector<PluginReport> plugins;
  std::map<std::string, Code> features;
};

/// The layers of the configuration that have been changed since they were merged.
std::vector<std::string> edited_layers(const Host& host);

}  // namespace sluice::fleet
