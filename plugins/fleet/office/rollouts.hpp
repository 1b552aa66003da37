// Roll-outs as the store has them. Commands change a Rollout's state, and steering.hpp does what follows from that.
#pragma once

#include "feature.hpp"
#include "office/sites.hpp"

namespace sluice::fleet {

struct Rollout {
  enum class State : std::uint8_t {
    running,
    paused,
    catching_up,  ///< The last wave has passed, and some sites are still to come.
    done,
    incomplete,  ///< No site is still to come, and some have failed and gone back.
    undoing,
    undone,
  };

  std::uint64_t number = 0;
  std::string id{};  ///< What the sites know it by. A number could come again after a restore.
  std::string feature{};
  std::string version{};
  std::string to{};
  std::uint64_t manifest_size = 0;
  VariableUses uses{};
  std::int64_t started = 0;
  std::int64_t soak = 0;
  std::int64_t patience = 0;
  std::uint32_t tolerate = 0;
  std::int64_t max_parked = 0;
  std::uint32_t waves = 1;
  std::uint32_t wave = 1;   ///< The one that is open.
  bool has_passed = false;  ///< All its waves.
  State state = State::running;
  std::string reason{};  ///< Why it is undone.

  void fields(auto& each) {
    each(number, id, feature, version, to, manifest_size, uses, started, soak, patience, tolerate, max_parked, waves,
         wave, has_passed, state, reason);
  }

  static constexpr const char* prefix = "fleet/rollout/";
  static std::string key_of(std::uint64_t number) { return prefix + padded(number); }
  std::string body_queue() const { return "$fleet/rollout/" + std::to_string(number); }

  bool is_taken_back() const { return state == State::undoing || state == State::undone; }
  /// Those of the site's that the feature uses.
  Variables variables_for(const Site& site) const;
};

const char* name_of(Rollout::State state);

/// One site's place in a roll-out.
struct Target {
  enum class Step : std::uint8_t { waiting, sent, soaking, proven, returning, returned, stuck, spared };

  std::uint32_t wave = 1;
  Step step = Step::waiting;
  bool is_skipped = false;  ///< It holds no wave up.
  std::string failure{};
  std::string due{};              ///< The key of the last order's Due.
  std::int64_t delivered_at = 0;  ///< When that was seen to be gone.
  std::int64_t unwell_since = 0;

  void fields(auto& each) { each(wave, step, is_skipped, failure, due, delivered_at, unwell_since); }

  static std::string prefix_of(std::uint64_t rollout) { return "fleet/target/" + padded(rollout) + '/'; }

  /// It is still to be proven.
  bool is_open() const { return step == Step::waiting || step == Step::sent || step == Step::soaking; }
  /// It has the new version, or may have.
  bool is_reached() const { return step != Step::waiting && step != Step::spared; }
};

const char* name_of(Target::Step step);

std::map<std::string, Target> targets_of(const Run& run, std::uint64_t rollout);

/// All roll-outs, the oldest first.
class Rollouts {
 public:
  explicit Rollouts(const Run& run);

  const std::vector<Rollout>& all() const { return all_; }

  /// The newest roll-out of the feature that includes the site and is not taken back: what the site is to have. Null if
  /// there is none.
  const Rollout* in_charge_of(const Site& site, const std::string& feature) const;
  bool is_in_charge(const Rollout& rollout, const Site& site) const;

  /// How the site differs from what it should have, in words.
  std::vector<std::string> drift_of(const Site& site) const;

 private:
  std::string drift_of(const Site& site, const std::string& feature) const;

  std::vector<Rollout> all_;
  std::vector<Selection> selections_;
  std::vector<std::string> features_;
};

}  // namespace sluice::fleet
