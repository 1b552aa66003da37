#pragma once

#include <unordered_map>
#include <unordered_set>

#include "flow/check_scope.hpp"
#include "flow/flow.hpp"

namespace sluice::core {

/// Checks the site's files against the declarations. `sluice check` and the running host both use it.
/// checker.cpp has the configuration, checker_flows.cpp whole flows and their calls, and step_checker.cpp single steps.
class Checker {
 public:
  /// Checks the configuration's adapters and components.
  Checker(const Config& config, const Catalog& catalog);

  const Faults& config_faults() const { return config_faults_; }
  /// What plugins said of the adapters and steps checked so far.
  const Faults& warnings() const { return warnings_; }
  /// The adapters that have no fault.
  const std::vector<SourcePlan>& sources() const { return sources_; }

  /// Gives a flow for each file, in their order. A Call finds the first of them that has its name.
  std::vector<std::shared_ptr<const Flow>> check(const std::vector<std::shared_ptr<const FlowFile>>& files) const;

 private:
  friend class StepChecker;
  class Linker;

  void check_adapter(const AdapterConfig& adapter, FaultList& faults);
  void check_extras(const SourcePlan& source, FaultList& faults) const;
  void check_component(const Section& component, FaultList& faults);
  void check_settings(const Pin& plugin, const Section& component, FaultList& faults);
  void warn_of_near_misses(const Offer& plugin, const Section& component) const;
  void report_unknown_component(const Section& component, FaultList& faults);
  void keep_warnings(const CheckScope& scope, const Fault& place) const;
  bool is_supplied(const Parameter& param) const;
  std::string what_repeats(const Flow& flow) const;
  void report_absent_settings(const Offer& plugin, int line, FaultList& faults) const;

  const Config& config_;
  const Catalog& catalog_;
  Faults config_faults_;
  mutable Faults warnings_;
  std::vector<SourcePlan> sources_;
  // The first fault in each plugin's settings. Such a plugin would work with defaults that the site did not mean, so
  // its steps and adapters do not run.
  std::unordered_map<std::string, std::string> faulty_settings_;
  std::unordered_set<std::string> supplied_;  // What mappings and adapters' extra parameters name, in lower case.
};

}  // namespace sluice::core
