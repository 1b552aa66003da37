// `rollout start`, `list`, `show`, `pause`, `resume`, `skip` and `undo`.
#include <sluice/bytes.hpp>

#include "commands/output.hpp"
#include "components.hpp"
#include "office/steering.hpp"
#include "office/switchboard.hpp"

namespace sluice::fleet {
namespace {

using namespace std::chrono_literals;
using State = Rollout::State;
using Step = Target::Step;

constexpr const char* rollout_counter = "fleet/rollouts";

std::string title_of(const Rollout& rollout) {
  return "roll-out " + std::to_string(rollout.number) + " of " + rollout.feature + ' ' + rollout.version;
}

/// By its number, or the newest of a feature.
Rollout find_rollout(Run& run, const std::string& name) {
  const Rollouts rollouts(run);
  const auto& all = rollouts.all();
  const auto found = std::find_if(all.rbegin(), all.rend(), [&](const Rollout& rollout) {
    return std::to_string(rollout.number) == name || rollout.feature == name;
  });
  if (found == all.rend()) {
    throw not_found("there is no roll-out " + in_quotes(name) + "; `sluice rollout list` shows them");
  }
  return *found;
}

/// Takes the sites of one wave out of those that are left.
std::vector<Site> take_wave(const std::string& text, std::vector<Site>& left, const std::vector<Site>& all) {
  auto end = left.end();
  const bool is_share = text.ends_with('%');
  if (const auto number =
          to_number<std::size_t>(trim(std::string_view(text).substr(0, text.size() - (is_share ? 1 : 0))))) {
    if (*number == 0 || (is_share && *number > 100)) {
      throw usage_error("the wave " + in_quotes(text) + " must have at least one site, and at most 100%");
    }
    const std::size_t count = is_share ? (all.size() * *number + 99) / 100 : *number;
    end = left.begin() + static_cast<std::ptrdiff_t>(std::min(count, left.size()));
  } else if (!same_name(text, "rest")) {
    const Selection selection(text);
    selection.among(all);
    end = std::stable_partition(left.begin(), left.end(), [&](const Site& site) { return selection.has(site); });
  }
  std::vector<Site> wave(std::make_move_iterator(left.begin()), std::make_move_iterator(end));
  left.erase(left.begin(), end);
  return wave;
}

struct Start {
  std::string folder;
  std::string to;
  std::string waves = "1,10%,rest";
  std::chrono::milliseconds soak = 10min;
  std::chrono::milliseconds patience = 2min;
  std::uint32_t tolerate = 0;
  std::uint32_t max_parked = 0;

  static void describe(Spec<Start>& spec) {
    spec.name("rollout start").summary("Roll a feature out to sites, in waves.");
    spec.details(
        "A failure halts it, and the sites that it has reached go back. One that is offline catches up later.");
    spec.param("folder", &Start::folder).positional().required().help("The feature's folder, with its site.xml.");
    spec.param("to", &Start::to).required().help("Sites and groups, with commas; or all.");
    spec.param("waves", &Start::waves).help("With commas between them: a number of sites, a share, a group or a site.");
    spec.param("soak", &Start::soak).help("How long each site must be healthy before the next wave starts.");
    spec.param("patience", &Start::patience).help("How long a site may be unhealthy before it has failed.");
    spec.param("max-parked", &Start::max_parked).help("How many inputs a site may park before it has failed.");
    spec.param("tolerate", &Start::tolerate).help("How many sites may fail, and go back alone, before all do.");
  }

  void execute(Call& call) const {
    const Now now(call.host());
    office_key(now.settings);
    Rollout rollout;
    std::vector<std::size_t> sizes;
    call.host().transact([&](Run& run) {
      const std::uint64_t number = next_number(run, rollout_counter);
      Body body = run.new_body();
      const Bundle bundle = read_feature(call, folder, run, body);
      rollout = {number,      random_token(), bundle.feature, bundle.version,   to,       bundle.manifest_size,
                 bundle.uses, now.time,       soak.count(),   patience.count(), tolerate, max_parked};
      const std::vector<Site> sites = Selection(to).among(all_sites(run));
      check(Rollouts(run), rollout, sites);
      sizes = plan_waves(run, now, rollout, sites);
      rollout.waves = static_cast<std::uint32_t>(sizes.size());
      save(run, Rollout::key_of(number), rollout);
      run.put(rollout.body_queue(), {}, body);
    });
    call.host().shared<Switchboard>().nudge();
    std::string listed;
    std::ranges::for_each(sizes,
                          [&](std::size_t size) { listed += (listed.empty() ? "" : ", ") + std::to_string(size); });
    conclude(call, {{"rollout", rollout.number}, {"waves", sizes}},
             title_of(rollout) + " has started; the sites in its waves: " + listed);
  }

  static void check(const Rollouts& rollouts, const Rollout& rollout, const std::vector<Site>& sites) {
    for (const Site& site : sites) {
      if (const Rollout* other = rollouts.in_charge_of(site, rollout.feature); other != nullptr && !other->has_passed) {
        throw invalid(title_of(*other) + " is still in its waves, and includes " + site.name + "; wait, or undo it");
      }
      const Variables variables = rollout.variables_for(site);
      for (const auto& [name, is_required] : rollout.uses) {
        if (is_required && !variables.contains(name)) {
          throw invalid("the site " + site.name + " lacks the variable " + in_quotes(name) +
                        "; give it with `sluice sites set`, or give the feature a default");
        }
      }
    }
  }

  /// Sites that are healthy and in touch come first, since only they can prove anything. Gives the waves' sizes.
  std::vector<std::size_t> plan_waves(Run& run, const Now& now, const Rollout& rollout,
                                      const std::vector<Site>& sites) const {
    std::vector<Site> left = sites;
    std::ranges::stable_sort(left, {},
                             [&](const Site& site) { return std::pair(!now.can_reach(site), site.report.health); });
    std::vector<std::string> texts = split(waves, ",");
    texts.emplace_back("rest");
    std::vector<std::size_t> sizes;
    for (const std::string& text : texts) {
      const std::vector<Site> wave = take_wave(std::string(trim(text)), left, sites);
      if (!wave.empty()) {
        sizes.push_back(wave.size());
      }
      for (const Site& site : wave) {
        save(run, Target::prefix_of(rollout.number) + site.name, Target{static_cast<std::uint32_t>(sizes.size())});
      }
    }
    return sizes;
  }
};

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

struct OfRollout {
  std::string name;

  template <class T>
  static void describe(Spec<T>& spec) {
    spec.param("rollout", &OfRollout::name).positional().required().help("Its number, or a feature for its newest.");
  }

  void change(Call& call, const std::function<void(Run&, Rollout&)>& edit) const {
    Rollout rollout;
    call.host().transact([&](Run& run) {
      const std::string key = Rollout::key_of(find_rollout(run, name).number);
      rollout = decode_record<Rollout>(run.state(key));
      edit(run, rollout);
      save(run, key, rollout);
    });
    call.host().shared<Switchboard>().nudge();
    conclude(call, summary_of(rollout, Now(call.host())), title_of(rollout) + " is " + name_of(rollout.state));
  }

  static void require(bool is_possible, const Rollout& rollout) {
    if (!is_possible) {
      throw failed(title_of(rollout) + " is " + name_of(rollout.state));
    }
  }
};

struct Show : OfRollout, Page {
  static void describe(Spec<Show>& spec) {
    spec.name("rollout show").summary("Show how far a roll-out is: its waves, and its sites, those to look at first.");
    OfRollout::describe(spec);
    Page::describe(spec);
  }

  static std::string detail_of(const Now& now, const Rollout& rollout, const Target& target, const Site& site) {
    const FeatureReport has = site.report.feature(rollout.feature);
    if (target.step == Step::stuck || !target.failure.empty()) {
      return target.step == Step::stuck && has.order == rollout.id ? has.reason : target.failure;
    }
    const bool is_awaited = target.step == Step::sent || target.step == Step::soaking ||
                            target.step == Step::returning ||
                            (target.step == Step::waiting && target.wave <= rollout.wave);
    if (is_awaited && !now.can_reach(site)) {
      return std::string("the site is ") +
             (now.state_of(site) == SiteState::conflict ? "in conflict" : name_of(now.state_of(site)));
    }
    if (target.step != Step::soaking) {
      return "";
    }
    if (site.report.health == Health::unhealthy) {
      return has.was_unhealthy ? "it was unhealthy before, so it proves nothing" : "it is unhealthy";
    }
    return "healthy for " + std::to_string(has.healthy_for / 1000) + " of " + std::to_string(rollout.soak / 1000) +
           " s";
  }

  Json progress_of(Run& run) const {
    const Now now(run.host());
    const Rollouts rollouts(run);
    const Rollout rollout = find_rollout(run, name);
    const std::map<std::string, Target> targets = targets_of(run, rollout.number);
    Json result = summary_of(rollout, now);
    result.update({{"soak", rollout.soak}, {"total", 0}, {"failed", 0}, {"states", Json::object()}});
    std::vector<Json> waves(rollout.waves, Json::object());
    std::vector<std::pair<int, Json>> rows;
    const auto count = [](Json& counts, const char* key) { counts[key] = counts.value(key, 0) + 1; };
    for (const Site& site : all_sites(run)) {
      const auto found = targets.find(site.name);
      if (found == targets.end()) {
        continue;
      }
      const Target& target = found->second;
      const Rollout* in_charge = rollouts.in_charge_of(site, rollout.feature);
      const bool is_open = target.step == Step::waiting || target.step == Step::sent || target.step == Step::soaking;
      const bool is_left = is_open && !rollout.is_taken_back() && (in_charge == nullptr || in_charge->id != rollout.id);
      const bool holds_up = !is_left && !rollout.is_taken_back() && holds_wave_up(now, rollout, target, site);
      const char* state = is_left ? "left out" : name_of(target.step);
      count(result, "total");
      count(result["states"], state);
      count(waves.at(target.wave - 1), state);
      const bool has_failed = !target.failure.empty() || target.step == Step::stuck;
      if (has_failed) {
        count(result, "failed");
      }
      const bool is_settled =
          is_left || target.step == Step::proven || target.step == Step::returned || target.step == Step::spared;
      rows.emplace_back(has_failed   ? 0
                        : holds_up   ? 1
                        : is_settled ? 3
                                     : 2,
                        Json{{"name", site.name},
                             {"wave", target.wave},
                             {"state", state},
                             {"failed", has_failed},
                             {"holds_up", holds_up},
                             {"skipped", target.is_skipped},
                             {"detail", is_left ? "a later roll-out has it, or it has left the group"
                                                : detail_of(now, rollout, target, site)}});
    }
    std::ranges::stable_sort(
        rows, {}, [](const auto& row) { return std::pair(row.first, row.second.at("wave").template get<int>()); });
    result["by_wave"] = waves;
    Json& sites = result["sites"] = Json::array();
    for (std::size_t place = 0; place < rows.size(); ++place) {
      if (has(place)) {
        sites.push_back(std::move(rows[place].second));
      }
    }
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

struct Pause : OfRollout {
  static void describe(Spec<Pause>& spec) {
    spec.name("rollout pause").summary("Give a roll-out to no further site. A failure in its waves still undoes it.");
    OfRollout::describe(spec);
  }

  void execute(Call& call) const {
    change(call, [](Run&, Rollout& rollout) {
      require(!rollout.is_taken_back(), rollout);
      rollout.state = State::paused;
    });
  }
};

struct Resume : OfRollout {
  static void describe(Spec<Resume>& spec) {
    spec.name("rollout resume").summary("Let a paused roll-out go on.");
    OfRollout::describe(spec);
  }

  void execute(Call& call) const {
    change(call, [](Run&, Rollout& rollout) {
      require(!rollout.is_taken_back(), rollout);
      if (rollout.state == State::paused) {
        rollout.state = rollout.has_passed ? State::catching_up : State::running;
      }
    });
  }
};

struct Skip : OfRollout {
  std::string site;

  static void describe(Spec<Skip>& spec) {
    spec.name("rollout skip").summary("Have a roll-out's waves go on without a site, which catches up when it can.");
    OfRollout::describe(spec);
    spec.param("site", &Skip::site).positional().required().help("The site.");
  }

  void execute(Call& call) const {
    change(call, [&](Run& run, Rollout& rollout) {
      require(!rollout.is_taken_back() && !rollout.has_passed, rollout);
      const std::string key = Target::prefix_of(rollout.number) + site;
      auto target = load<Target>(run, key);
      if (!target) {
        throw not_found(title_of(rollout) + " has no site " + in_quotes(site));
      }
      target->is_skipped = true;
      save(run, key, *target);
    });
  }
};

struct Undo : OfRollout {
  static void describe(Spec<Undo>& spec) {
    spec.name("rollout undo").summary("Have each site that a roll-out has reached go back to what it had before.");
    spec.details("To run it again has the sites that are stuck try once more.");
    OfRollout::describe(spec);
  }

  void execute(Call& call) const {
    change(call, [](Run& run, Rollout& rollout) {
      require(rollout.state != State::undone, rollout);
      const auto targets = targets_of(run, rollout.number);
      refuse_if_overtaken(run, rollout, targets);
      for (auto [site, target] : targets) {
        if (target.step == Step::stuck) {
          target.step = Step::sent;
          save(run, Target::prefix_of(rollout.number) + site, target);
        }
      }
      rollout.reason = rollout.is_taken_back() ? rollout.reason : "an operator has undone it";
      rollout.state = State::undoing;
    });
  }

  /// A site keeps only what it had before the last roll-out that reached it.
  static void refuse_if_overtaken(Run& run, const Rollout& rollout, const std::map<std::string, Target>& targets) {
    const Rollouts rollouts(run);
    for (const Rollout& later : rollouts.all()) {
      if (later.number <= rollout.number || later.feature != rollout.feature) {
        continue;
      }
      for (const auto& [site, target] : targets_of(run, later.number)) {
        if (const auto own = targets.find(site);
            target.is_reached() && own != targets.end() && own->second.is_reached()) {
          throw invalid(title_of(later) + " has reached " + site + " since; roll out the version that you want");
        }
      }
    }
  }
};

}  // namespace

void add_rollout(Plugin& plugin) {
  plugin.add<Start>();
  plugin.add<List>();
  plugin.add<Show>();
  plugin.add<Pause>();
  plugin.add<Resume>();
  plugin.add<Skip>();
  plugin.add<Undo>();
}

}  // namespace sluice::fleet
