// `rollout list` and `rollout show`.
#include "commands/progress.hpp"

#include "components.hpp"
#include "office/steering.hpp"

namespace sluice::fleet {
namespace {

using Step = Target::Step;

struct List {
  static void describe(Spec<List>& spec) { spec.name("rollout list").summary("List the roll-outs, the newest first."); }

  void execute(Call& call) const {
    const Now now(call.host());
    Json rows;
    call.host().transact([&](Run& run) {
      rows = Json::array();
      const Rollouts rollouts(run);
      std::for_each(rollouts.all().rbegin(), rollouts.all().rend(),
                    [&](const Rollout& rollout) { rows.push_back(summary_of(rollout, now)); });
    });
    call.report(to_text(rows));
  }
};

/// One site's line in a roll-out.
struct Row {
  std::string site;
  std::uint32_t wave = 0;
  const char* state = "";
  bool has_failed = false;
  bool holds_up = false;
  bool is_skipped = false;
  bool is_settled = false;
  std::string detail{};

  /// Those that an operator should look at come first.
  auto rank() const { return std::tuple(!has_failed, !holds_up, is_settled, wave); }

  Json json() const {
    return {{"name", site},         {"wave", wave},          {"state", state},  {"failed", has_failed},
            {"holds_up", holds_up}, {"skipped", is_skipped}, {"detail", detail}};
  }
};

std::string detail_of(const Now& now, const Rollout& rollout, const Target& target, const Site& site) {
  const FeatureReport has = site.report.feature(rollout.feature);
  if (target.step == Step::stuck && has.order == rollout.id) {
    return has.reason;
  }
  if (!target.failure.empty()) {
    return target.failure;
  }
  const bool is_awaited = target.step == Step::returning || (target.is_open() && target.wave <= rollout.wave);
  if (is_awaited && !now.can_reach(site)) {
    return site.conflict == Conflict::copy ? "two boxes claim to be this site"
           : site.report.as_of == 0        ? "the site has not joined"
                                           : "the site is silent";
  }
  if (target.step != Step::soaking) {
    return "";
  }
  if (site.report.health == Health::unhealthy) {
    return has.was_unhealthy ? "it was unhealthy before, so it proves nothing" : "it is unhealthy";
  }
  if (has.healthy_for < 0) {
    return "its soak waits while it is unhealthy or in maintenance";
  }
  return "healthy for " + std::to_string(std::min(has.healthy_for, rollout.soak) / 1000) + " of " +
         std::to_string(rollout.soak / 1000) + " s";
}

std::vector<Row> rows_of(Run& run, const Now& now, const Rollout& rollout) {
  const Rollouts rollouts(run);
  const std::map<std::string, Target> targets = targets_of(run, rollout.number);
  std::vector<Row> rows;
  for (const Site& site : all_sites(run)) {
    const auto found = targets.find(site.name);
    if (found == targets.end()) {
      continue;
    }
    const Target& target = found->second;
    if (target.is_open() && !rollout.is_taken_back() && !rollouts.is_in_charge(rollout, site)) {
      rows.push_back({.site = site.name,
                      .wave = target.wave,
                      .state = "left out",
                      .is_settled = true,
                      .detail = "a later roll-out has it, or it has left the group"});
      continue;
    }
    rows.push_back({.site = site.name,
                    .wave = target.wave,
                    .state = name_of(target.step),
                    .has_failed = !target.failure.empty() || target.step == Step::stuck,
                    .holds_up = !rollout.is_taken_back() && holds_wave_up(now, rollout, target, site),
                    .is_skipped = target.is_skipped,
                    .is_settled = !target.is_open() && target.step != Step::returning,
                    .detail = detail_of(now, rollout, target, site)});
  }
  std::ranges::stable_sort(rows, {}, &Row::rank);
  return rows;
}

struct Show : Page {
  std::string name;

  static void describe(Spec<Show>& spec) {
    spec.name("rollout show").summary("Show how far a roll-out is: its waves, and its sites, those to look at first.");
    spec.param("rollout", &Show::name).positional().required().help(rollout_help);
    Page::describe(spec);
  }

  Json progress_of(Run& run) const {
    const Now now(run.host());
    const Rollout rollout = find_rollout(run, name);
    const std::vector<Row> rows = rows_of(run, now, rollout);
    Json states = Json::object();
    std::vector<Json> waves(rollout.waves, Json::object());
    Json sites = Json::array();
    for (std::size_t place = 0; place < rows.size(); ++place) {
      const Row& row = rows[place];
      for (Json* counts : {&states, &waves.at(row.wave - 1)}) {
        (*counts)[row.state] = counts->value(row.state, 0) + 1;
      }
      if (has(place)) {
        sites.push_back(row.json());
      }
    }
    Json result = summary_of(rollout, now);
    result.update({{"soak", rollout.soak},
                   {"total", rows.size()},
                   {"failed", std::ranges::count(rows, true, &Row::has_failed)},
                   {"states", states},
                   {"by_wave", waves}});
    result["sites"] = std::move(sites);
    return result;
  }

  void execute(Call& call) const {
    Json result;
    call.host().transact([&](Run& run) { result = progress_of(run); });
    if (call.wants_json()) {
      return call.print(to_text(result) + '\n');
    }
    print_table(call, result["sites"], {"name", "wave", "state", "holds_up", "detail"});
    Json summary;
    for (const char* field : {"rollout", "feature", "version", "state", "reason"}) {
      summary[field] = result[field];
    }
    for (std::size_t wave = 0; wave < result["by_wave"].size(); ++wave) {
      summary["wave " + std::to_string(wave + 1)] = tally(result["by_wave"][wave]);
    }
    call.print("\n");
    call.report(to_text(summary));
  }
};

}  // namespace

Rollout find_rollout(Run& run, const std::string& name) {
  const Rollouts rollouts(run);
  const auto& all = rollouts.all();
  const auto is_in_waves = [&](const Rollout& one) {
    return one.feature == name && !one.has_passed && !one.is_taken_back();
  };
  if (std::ranges::count_if(all, is_in_waves) > 1) {
    throw usage_error("several roll-outs of " + name + " are in their waves; give a number from `sluice rollout list`");
  }
  if (const auto live = std::ranges::find_if(all, is_in_waves); live != all.end()) {
    return *live;
  }
  const auto found = std::find_if(all.rbegin(), all.rend(), [&](const Rollout& rollout) {
    return std::to_string(rollout.number) == name || rollout.feature == name;
  });
  if (found == all.rend()) {
    throw not_found("there is no roll-out " + in_quotes(name) + "; `sluice rollout list` shows them");
  }
  return *found;
}

Json summary_of(const Rollout& rollout, const Now& now) {
  return {{"rollout", rollout.number},
          {"feature", rollout.feature},
          {"version", rollout.version},
          {"to", rollout.to},
          {"started", now.date_of(rollout.started)},
          {"state", name_of(rollout.state)},
          {"wave", rollout.wave},
          {"waves", rollout.waves},
          {"reason", rollout.reason}};
}

void add_progress(Plugin& plugin) {
  plugin.add<List>();
  plugin.add<Show>();
}

}  // namespace sluice::fleet
