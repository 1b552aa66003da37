#pragma once

#include <sluice/spec.hpp>

namespace sluice::fleet {

constexpr const char* site_topic = "sluice/fleet/SITE";
constexpr const char* rollout_topic = "sluice/fleet/ROLLOUT";

struct Settings {
  std::filesystem::path key_file;
  std::string site_url;
  std::chrono::milliseconds report_interval = std::chrono::minutes(1);
  std::optional<std::chrono::milliseconds> silent_after;
  std::chrono::milliseconds keep_for = std::chrono::days(30);

  static void describe(Spec<Settings>& spec) {
    constexpr std::int64_t day = 86'400'000;
    spec.summary("Head office. `sluice sites init` writes these; a site needs none.");
    spec.param("KeyFile", &Settings::key_file)
        .means(Meaning::private_key | Meaning::site_only)
        .help("Head office's private key. Whoever has it can run any code at every site.");
    spec.param("SiteUrl", &Settings::site_url).help("The broker's URL, as new tickets name it.");
    spec.param("ReportInterval", &Settings::report_interval).range(100, day).help("How often each site reports.");
    spec.param("SilentAfter", &Settings::silent_after)
        .range(200, 30 * day)
        .help("A site whose last report is this old is silent. Without it, that is three intervals.");
    spec.param("KeepFor", &Settings::keep_for)
        .help("How long the receipts of a send are kept, once every site has it.");
  }

  void configure(Host& host) const {
    if (silent_after && *silent_after < 2 * report_interval) {
      throw invalid("SilentAfter must be at least twice ReportInterval");
    }
    if (!key_file.empty() && host.inside_roots(key_file)) {
      throw invalid("KeyFile lies inside the roots, from where a FileRequest could fetch it; move it to etc");
    }
  }

  std::int64_t silence() const { return silent_after.value_or(3 * report_interval).count(); }
};

}  // namespace sluice::fleet
