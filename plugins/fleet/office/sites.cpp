#include "office/sites.hpp"

#include <sluice/clocks.hpp>
#include <sluice/command_error.hpp>
#include <sluice/settings.hpp>
#include <sluice/time.hpp>

namespace sluice::fleet {
namespace {

bool answers_to(const Site& site, const std::string& name) {
  return same_name(name, "all") || name == site.name ||
         std::ranges::any_of(site.groups, [&](const std::string& group) { return same_name(group, name); });
}

}  // namespace

Now::Now(const Host& host) : settings(sluice::settings<Settings>(host)), time(elapsed_time(host)), wall(wall_time()) {}

bool Now::is_in_touch(const Site& site) const {
  return site.report.as_of != 0 && time - site.report.as_of <= settings.silence();
}

SiteState Now::state_of(const Site& site) const {
  if (site.conflict != Conflict::none) {
    return SiteState::conflict;
  }
  if (site.report.as_of == 0) {
    return SiteState::not_joined;
  }
  if (!is_in_touch(site)) {
    return SiteState::silent;
  }
  switch (site.report.health) {
    case Health::healthy:
      return SiteState::healthy;
    case Health::needs_attention:
      return SiteState::needs_attention;
    default:
      return SiteState::unhealthy;
  }
}

std::string Now::date_of(std::int64_t earlier) const { return format_time(wall - (time - earlier), iso_seconds); }

Selection::Selection(const std::string& text) : names_(split(text, ", \t")) {
  if (names_.empty()) {
    throw usage_error("name a group or a site, or write all");
  }
}

bool Selection::has(const Site& site) const {
  return std::ranges::any_of(names_, [&](const std::string& name) { return answers_to(site, name); });
}

std::vector<Site> Selection::among(std::vector<Site> sites) const {
  for (const std::string& name : names_) {
    if (std::ranges::none_of(sites, [&](const Site& site) { return answers_to(site, name); })) {
      throw not_found("there is no site or group " + in_quotes(name) +
                      (sites.empty() ? "; see `sluice sites enrol`" : ""));
    }
  }
  std::erase_if(sites, [&](const Site& site) { return !has(site); });
  return sites;
}

std::vector<Site> all_sites(const Run& run) {
  std::vector<Site> sites;
  each_entry(run, Site::key_of(""), [&](const std::string&, const std::string& value) {
    std::string().swap(sites.emplace_back(decode_record<Site>(value)).report.plugins);
  });
  return sites;
}

Site site_called(Run& run, const std::string& name) {
  auto site = load<Site>(run, Site::key_of(name));
  if (!site) {
    throw not_found("there is no site " + in_quotes(name));
  }
  return std::move(*site);
}

signing::Key office_key(const Settings& settings) {
  if (settings.key_file.empty()) {
    throw invalid("this home is no head office; see `sluice sites init`");
  }
  return read_key(settings.key_file);
}

}  // namespace sluice::fleet
