// A flow as its file spells it, before it is checked against the plugins.
#pragma once

#include "config/setting.hpp"
#include "events/filter.hpp"
#include "registry/secrets.hpp"

namespace sluice::core {

enum class StepForm : std::uint8_t {
  long_step,   ///< <XPDintegActivity>
  short_step,  ///< An element that is named for its activity.
  choice,      ///< Its steps are cases, and perhaps an `otherwise` at the end.
  choice_case,
  otherwise,
  attempt,  ///< <Try>. Its last step is its `rescue`.
  rescue,   ///< <Catch>
  call,
};

struct StepText {
  std::string name;      ///< No other step of the flow has it, at any depth.
  std::string activity;  ///< As it is written: the ActivityName, or the name of the element.
  StepForm form = StepForm::long_step;
  int line = 0;
  int activity_line = 0;
  std::optional<Filter> when;
  Settings params;
  /// Those attributes of a short step that have "{{", as they are written. A secret that ${env:...} brings may have
  /// such braces too, and must not be taken for an expression.
  std::vector<Attribute> templates;
  Attribute content;  ///< The text inside the element.
  std::vector<StepText> steps;
  bool has_own_name = false;  ///< If not, it is called after its element.

  bool runs_an_activity() const { return form == StepForm::long_step || form == StepForm::short_step; }
};

struct FlowFile {
  std::string path;  ///< Relative to the home.
  std::string text;
  Faults faults;
  std::string name;
  int line = 1;
  bool has_trigger = true;            ///< If not, it runs only when another flow calls it.
  std::vector<std::string> triggers;  ///< Those that are well formed.
  std::optional<Filter> when;
  std::vector<StepText> steps;

  /// Has the log mask the secrets that its steps hold.
  void mask_secrets(const SecretNames& names, Log& log) const;
};

FlowFile parse_flow(std::string path, std::string text, const std::filesystem::path& home);

/// Calls `visit` for each of these steps and for each that they hold, in the order of the file.
template <class Steps, class Visit>
void each_step(Steps& steps, const Visit& visit) {
  for (auto& step : steps) {
    visit(step);
    each_step(step.steps, visit);
  }
}

}  // namespace sluice::core
