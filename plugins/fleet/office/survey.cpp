#include "office/survey.hpp"

#include <sluice/extensions/notices.h>

#include <sluice/metrics.hpp>
#include <utility>

#include "office/courier.hpp"
#include "office/steering.hpp"

namespace sluice::fleet {
namespace {

/// Changes the named sites, in units of work that are short enough not to keep commands waiting.
template <class Change>
void change_each(Host& host, const std::vector<std::string>& names, Change change) {
  constexpr std::size_t lot = 500;
  for (std::size_t first = 0; first < names.size() && !host.stopping(); first += lot) {
    host.transact([&](Run& run) {
      for (const std::string& name : std::span(names).subspan(first, std::min(lot, names.size() - first))) {
        if (auto site = load<Site>(run, Site::key_of(name))) {
          change(run, *site);
          save(run, Site::key_of(name), *site);
        }
      }
    });
  }
}

void start_parcels(Host& host, const Now& now, const signing::Key& key, const std::vector<Site>& sites) {
  std::vector<std::string> ready;
  host.transact([&](Run& run) {
    ready.clear();
    // This leaps from the first Due of one site to that of the next. Each number sorts before a '~'.
    for (auto found = scan_state(run, Due::prefix, 1); !found.empty();) {
      const std::string due = found.front().key;
      const std::size_t start = std::string_view(Due::prefix).size();
      const std::string name = due.substr(start, due.rfind('/') - start);
      const auto site = std::ranges::lower_bound(sites, name, {}, &Site::name);
      if (site != sites.end() && site->name == name && Courier::has_work(now, *site, due)) {
        ready.push_back(name);
      }
      found = scan_state(run, Due::prefix, 1, Due::prefix_of(name) + '~');
    }
  });
  change_each(host, ready, [&](Run& run, Site& site) { Courier(run, now, key).start(site); });
}

void announce(Host& host, const Now& now, const std::vector<Site>& sites, std::int64_t listening_since) {
  // While head office was down it heard nobody, and that should not raise an alarm for every site.
  const bool has_listened = now.time - listening_since > now.settings.silence();
  std::vector<std::string> changed;
  for (const Site& site : sites) {
    if (const SiteState state = now.state_of(site);
        state != site.announced && (state != SiteState::silent || has_listened)) {
      changed.push_back(site.name);
    }
  }
  change_each(host, changed, [&](Run& run, Site& site) {
    const SiteState before = std::exchange(site.announced, now.state_of(site));
    run.post({site_topic, {{"Site", site.name}, {"State", name_of(site.announced)}, {"Before", name_of(before)}}});
  });
}

void warn(Host& host, std::string_view key, const std::string& text) {
  abi::call(extension<sluice_notices_api>(host, SLUICE_NOTICES).set, host.handle(), abi::str(key), abi::str(text));
}

void measure(Host& host, const Now& now, const Rollouts& rollouts, const std::vector<Site>& sites) {
  std::array<std::size_t, site_state_names.size()> states{};
  double drifted = 0;
  double parked = 0;
  double backlog = 0;
  for (const Site& site : sites) {
    ++states.at(static_cast<std::size_t>(now.state_of(site)));
    drifted += rollouts.drift_of(site).empty() ? 0 : 1;
    parked += static_cast<double>(site.report.parked);
    backlog += static_cast<double>(site.report.backlog_out);
  }
  for (std::size_t state = 0; state < states.size(); ++state) {
    gauge(host, "sites", "The sites, by their state.", {{"state", site_state_names.at(state)}})
        .set(static_cast<double>(states.at(state)));
  }
  gauge(host, "drifted_sites", "Sites that differ from what they should have.").set(drifted);
  gauge(host, "parked", "Parked input and dead letters at the sites, by their last reports.").set(parked);
  gauge(host, "backlog_from_sites", "Messages that wait at the sites, by their last reports.").set(backlog);
  for (auto state = 0; state <= static_cast<int>(Rollout::State::undone); ++state) {
    const auto count = std::ranges::count(rollouts.all(), static_cast<Rollout::State>(state), &Rollout::state);
    gauge(host, "rollouts", "The roll-outs, by their state.", {{"state", name_of(static_cast<Rollout::State>(state))}})
        .set(static_cast<double>(count));
  }
  const std::size_t red = states[0] + states[1] + states[2];
  warn(host, "sites",
       red == 0 ? ""
                : std::to_string(red) + " of " + std::to_string(sites.size()) +
                      " sites are silent, unhealthy or in conflict; see `sluice sites`");
}

/// Of the newest roll-out of each feature.
void measure_progress(Run& run, const Rollouts& rollouts) {
  std::map<std::string, const Rollout*> newest;
  for (const Rollout& rollout : rollouts.all()) {
    newest[rollout.feature] = &rollout;
  }
  for (const auto& [feature, rollout] : newest) {
    std::array<double, static_cast<std::size_t>(Target::Step::spared) + 1> steps{};
    each_entry(run, Target::prefix_of(rollout->number), [&](const std::string&, const std::string& value) {
      ++steps.at(static_cast<std::size_t>(decode_record<Target>(value).step));
    });
    for (std::size_t step = 0; step < steps.size(); ++step) {
      gauge(run.host(), "rollout_sites", "The sites of each feature's newest roll-out, by how far they are.",
            {{"feature", feature}, {"state", name_of(static_cast<Target::Step>(step))}})
          .set(steps.at(step));
    }
  }
  double waiting = 0;
  for (const QueueLevel& body : scan_queues(run, "$fleet/sent/")) {
    const auto number = to_number<std::uint64_t>(body.name.substr(body.name.rfind('/') + 1)).value_or(0);
    for (const StateEntry& send : scan_state(run, Send::key_of(number), 1)) {
      waiting += static_cast<double>(decode_record<Send>(send.value).waiting);
    }
  }
  gauge(run.host(), "backlog_to_sites", "Sends that a site is still to receive, counted for each site.").set(waiting);
}

}  // namespace

bool survey(Host& host, const signing::Key& key, std::int64_t listening_since) {
  const Now now(host);
  std::vector<Site> sites;
  std::optional<Rollouts> rollouts;
  host.transact([&](Run& run) {
    sites = all_sites(run);
    rollouts.emplace(run);
    measure_progress(run, *rollouts);
  });
  bool has_moved = false;
  for (const Rollout& rollout : rollouts->all()) {
    bool has_changed = false;
    host.transact([&](Run& run) { has_changed = steer(run, now, *rollouts, rollout.number, sites); });
    has_moved = has_moved || has_changed;
  }
  start_parcels(host, now, key, sites);
  announce(host, now, sites, listening_since);
  measure(host, now, *rollouts, sites);
  return has_moved;
}

void tidy(Host& host) {
  host.transact([&](Run& run) {
    forget_old_sends(run, Now(host));
    forget_old_rollout(run, Rollouts(run));
  });
}

}  // namespace sluice::fleet
