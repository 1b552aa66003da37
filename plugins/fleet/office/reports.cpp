#include "office/reports.hpp"

#include "ticket.hpp"

namespace sluice::fleet {
namespace {

/// How far a site's clock may have run ahead of head office's before it is put right.
constexpr std::int64_t most_ahead = 2000;
constexpr std::size_t lives_kept = 4;

/// A host that restarts begins a new life, and the old one writes no more. So a report that an old life has written
/// after the new one was heard comes from a second box with the same key.
void follow_lives(Site& site, const Report& report, const Now& now) {
  if (report.life == site.report.life) {
    return;
  }
  auto& lives = site.former_lives;
  const auto former = std::ranges::find_if(lives, [&](const auto& one) { return one.first == report.life; });
  if (former != lives.end()) {
    if (report.as_of <= former->second + most_ahead) {
      return;
    }
    site.conflict = Conflict::copy;
    lives.erase(former);
  }
  lives.emplace_back(site.report.life, now.time);
  if (lives.size() > lives_kept) {
    lives.erase(lives.begin());
  }
  site.report.life = report.life;
}

}  // namespace

std::string check_sender(Site& site, const Letter& letter, const Body& body, const Now& now) {
  const std::string& signer = letter.seal.key;
  if (!letter.fits({Way::to_office, site.name, signer}, body)) {
    return "it has changed since it was signed, or was signed for another site";
  }
  if (signer == site.box_key) {
    return "";
  }
  if (!proof_holds(letter.proof, site.ticket_key, site.name, signer)) {
    return "its box has not joined with the ticket of " + site.name;
  }
  if (!site.box_key.empty()) {
    site.conflict = site.conflict == Conflict::copy ? Conflict::copy : Conflict::second_box;
    return "another box has joined as " + site.name + " before";
  }
  if (now.time > site.ticket_until) {
    site.conflict = Conflict::late_ticket;
    return "the ticket of " + site.name + " has expired";
  }
  site.box_key = signer;
  return "";
}

std::optional<Hello> take_report(Site& site, Report report, const Now& now) {
  report.as_of = std::max<std::int64_t>(report.as_of, 0);
  const std::int64_t interval = now.settings.report_interval.count();
  const bool is_ahead = report.as_of > now.time + most_ahead;
  const bool needs_setting = is_ahead || now.time - report.as_of > interval || report.interval != interval;
  Hello hello{now.time, interval};
  bool awaits_confirmation = false;
  for (const FeatureReport& feature : report.features) {
    if (feature.stage == Stage::installed) {
      hello.confirmed.push_back(feature.order);
      awaits_confirmation = awaits_confirmation || !feature.confirmed;
    }
  }
  report.as_of = std::min(report.as_of, now.time);
  // If head office's own clock has gone back, as it can at a restore, no later report would ever be the newest.
  site.report.as_of = std::min(site.report.as_of, now.time);
  bool is_newest = !is_ahead && report.as_of != 0 && report.as_of >= site.report.as_of;
  if (is_newest) {
    follow_lives(site, report, now);
    is_newest = report.life == site.report.life;
  }
  if (is_newest) {
    site.report = std::move(report);
  }
  // After an outage each of a site's many old reports would ask for one.
  const bool may_greet = std::abs(now.time - site.greeted_at) >= interval;
  if (!(needs_setting && may_greet) && !(is_newest && awaits_confirmation)) {
    return std::nullopt;
  }
  site.greeted_at = now.time;
  return hello;
}

}  // namespace sluice::fleet
