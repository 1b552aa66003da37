#pragma once

#include "flow/checker.hpp"

namespace sluice::core {

/// Makes the steps of one flow from their text, and adds their faults to it. Calls are left for checker_flows.cpp.
class StepChecker {
 public:
  StepChecker(const Checker& checker, Flow& flow)
      : checker_(checker), flow_(flow), faults_(flow.file->path, flow.faults) {}

  std::vector<Step> check(const std::vector<StepText>& texts);

 private:
  void check_structure(Step& step);
  void check_activity(Step& step);
  void report_unknown_activity(const StepText& text);
  void check_held_steps(const Step& step);
  void check_plugin(const Step& step);
  Settings own_settings(const Step& step);
  /// False if a required value is left for the run to bring.
  bool bind(Step& step);
  void compile_values(Step& step);
  std::optional<Template> compile(const Attribute& written, bool is_expression);
  void check_url(const Attribute& written, const Template& pieces);
  void make_instance(Step& step);
  std::optional<Milliseconds> duration_of(const Setting* setting, Milliseconds least);
  void add_fault(int line, std::string_view message, Fault::Kind kind = Fault::Kind::mistake);

  const Checker& checker_;
  Flow& flow_;
  FaultList faults_;
  std::string subject_;  // Begins each fault of the step that is being checked.
  std::unordered_set<std::string> plugins_seen_;
};

}  // namespace sluice::core
