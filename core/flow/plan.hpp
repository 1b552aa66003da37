#pragma once

#include <mutex>

#include "flow/flow.hpp"

namespace sluice::core {

/// One flow file, and what the host makes of it.
struct FlowEntry {
  std::shared_ptr<const Flow> flow;  ///< The version in force. If it has faults, input on its topics waits.
  Faults faults{};                   ///< Those of the file as it is now.
  bool outdated = false;             ///< `flow` is the last good version.
  bool paused = false;
  bool shadowed = false;  ///< Another flow has its name, so it counts for nothing.

  /// "active", "paused", "waiting" (for a plugin, or for its settings to be mended) or "broken".
  std::string_view state() const;
};

/// The flows of one topic. It pins just their plugins.
struct Route {
  std::vector<std::shared_ptr<const Flow>> flows;  ///< In the order of their names.
  std::string obstacle;                            ///< Why input must wait, or empty.
  bool paused = false;                             ///< The obstacle is the operator's wish, not a fault.
  const Step* holder = nullptr;  ///< If there is one, only the steps that it holds are run. See flow/address.hpp.
  std::string refusal{};         ///< Why input is invalid, or empty.
};

/// Configuration, plugins and flows that fit together. A Plan never changes: any update makes a new one.
/// It pins every plugin, so hold one only for a moment.
class Plan {
 public:
  Plan(std::shared_ptr<const Config> site, Catalog provided, std::vector<FlowEntry> entries);

  Route route(const std::string& topic) const;
  /// Adds one of its flows to a route, with whatever keeps that from running.
  void extend(Route& route, const FlowEntry& entry) const;

  const std::shared_ptr<const Config> config;
  const Catalog catalog;
  const std::vector<FlowEntry> flows;  ///< In the order of their names.

 private:
  const Flow* paused_among(const std::vector<const Flow*>& some) const;

  std::vector<const Flow*> paused_;
  std::unordered_map<std::string, std::vector<std::size_t>> exact_;
  std::vector<std::pair<std::string, std::size_t>> wildcards_;
};

/// The Plan in force. Safe to use from any thread.
class CurrentPlan {
 public:
  std::shared_ptr<const Plan> get() const {
    const std::scoped_lock lock(mutex_);
    return plan_;
  }

  std::shared_ptr<const Config> config() const { return get()->config; }

  void set(std::shared_ptr<const Plan> plan) {
    // The old one ends outside the lock, with the argument: that calls into plugins.
    const std::scoped_lock lock(mutex_);
    plan_.swap(plan);
  }

 private:
  mutable std::mutex mutex_;  // Guards plan_.
  std::shared_ptr<const Plan> plan_;
};

}  // namespace sluice::core
