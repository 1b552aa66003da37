#include "office/rollouts.hpp"

namespace sluice::fleet {

Variables Rollout::variables_for(const Site& site) const {
  Variables chosen;
  for (const auto& [name, is_required] : uses) {
    if (const auto found = site.variables.find(name); found != site.variables.end()) {
      chosen.insert(*found);
    } else if (name == "locationid") {
      chosen[name] = site.name;
    }
  }
  return chosen;
}

const char* name_of(Rollout::State state) {
  constexpr std::array names{"running", "paused", "catching up", "done", "incomplete", "undoing", "undone"};
  return names.at(static_cast<std::size_t>(state));
}

const char* name_of(Target::Step step) {
  constexpr std::array names{"waiting", "sent", "soaking", "proven", "going back", "gone back", "stuck", "spared"};
  return names.at(static_cast<std::size_t>(step));
}

std::map<std::string, Target> targets_of(const Run& run, std::uint64_t rollout) {
  std::map<std::string, Target> targets;
  each_entry(run, Target::prefix_of(rollout), [&](const std::string& site, const std::string& value) {
    targets.emplace_hint(targets.end(), site, decode_record<Target>(value));
  });
  return targets;
}

Rollouts::Rollouts(const Run& run) : all_(load_all<Rollout>(run, Rollout::prefix)) {
  for (const Rollout& rollout : all_) {
    selections_.emplace_back(rollout.to);
    if (std::ranges::count(features_, rollout.feature) == 0) {
      features_.push_back(rollout.feature);
    }
  }
}

const Rollout* Rollouts::in_charge_of(const Site& site, const std::string& feature) const {
  for (std::size_t place = all_.size(); place-- > 0;) {
    if (all_[place].feature == feature && !all_[place].is_taken_back() && selections_[place].has(site)) {
      return &all_[place];
    }
  }
  return nullptr;
}

bool Rollouts::is_in_charge(const Rollout& rollout, const Site& site) const {
  const Rollout* in_charge = in_charge_of(site, rollout.feature);
  return in_charge != nullptr && in_charge->number == rollout.number;
}

std::string Rollouts::drift_of(const Site& site, const std::string& feature) const {
  const FeatureReport has = site.report.feature(feature);
  const std::string what = has.version.empty() ? "lacks " + feature : "has " + feature + ' ' + has.version;
  const Rollout* wanted = nullptr;
  for (std::size_t place = all_.size(); place-- > 0 && wanted == nullptr;) {
    const Rollout& rollout = all_[place];
    // While a roll-out is still in its waves, the version before is as good as the new one.
    if (rollout.feature == feature && !rollout.is_taken_back() && selections_[place].has(site) &&
        (rollout.has_passed || has.version == rollout.version)) {
      wanted = &rollout;
    }
  }
  if (wanted == nullptr) {
    return has.version.empty() ? "" : what + ", which no roll-out gives it";
  }
  if (has.version != wanted->version) {
    return what + ", and should have " + wanted->version;
  }
  if (has.edited) {
    return feature + " has been changed at the site";
  }
  if (wanted->has_passed && has.variables != digest_of(wanted->variables_for(site))) {
    return feature + " was installed with other variables";
  }
  return "";
}

std::vector<std::string> Rollouts::drift_of(const Site& site) const {
  std::vector<std::string> lines;
  if (site.report.as_of == 0) {
    return lines;
  }
  std::vector<std::string> features = features_;
  for (const FeatureReport& feature : site.report.features) {
    if (std::ranges::count(features, feature.name) == 0) {
      features.push_back(feature.name);
    }
  }
  for (const std::string& feature : features) {
    if (std::string line = drift_of(site, feature); !line.empty()) {
      lines.push_back(std::move(line));
    }
  }
  return lines;
}

}  // namespace sluice::fleet
