// Steps that hold steps, and values that are computed in each run. sluice/extensions/steps.h has the rules.
#pragma once

#include <sluice/extensions/steps.h>

#include <sluice/extension.hpp>
#include <sluice/param.hpp>
#include <sluice/run.hpp>

namespace sluice {

inline const sluice_steps_api& steps_api(const Host& host) { return extension<sluice_steps_api>(host, SLUICE_STEPS); }

/// The text, with each {{...}} replaced. What that inserts is the sender's.
inline std::string text_of(const LateText& late, Run& run) {
  if (!late.is_computed) {
    return late.written;
  }
  std::string text;
  abi::call(steps_api(run.host()).compute, run.handle(), late.param, abi::str(late.suffix), abi::into(text));
  return text;
}

/// The value as JSON. None if the parameter is not given, or the expression names a field that is missing.
inline std::optional<std::string> json_of(const Expression& expression, Run& run) {
  std::string json;
  if (expression.is_computed) {
    abi::call(steps_api(run.host()).compute, run.handle(), expression.param, abi::str(expression.suffix),
              abi::into(json));
  }
  return json.empty() ? std::nullopt : std::optional(std::move(json));
}

/// How many earlier steps of the flow have this activity, and the same text for this parameter.
inline std::uint32_t count_twins(const Computed& param, Run& run) {
  std::uint32_t count = 0;
  abi::call(steps_api(run.host()).count_twins, run.handle(), param.param, &count);
  return count;
}

/// Ends the flow, or the item, since there is nothing more to do for it. A file is confirmed as it would have been.
inline void end_early(Run& run) {
  if (run.item().empty()) {
    run.set_note(SLUICE_DEALT_WITH_NOTE, "yes");
  }
  run.finish_flow();
}

struct Item {
  Body body;
  Kind kind = Kind::text;
  Headers headers{};    ///< They are set over a copy of the run's. One with an empty value is removed from that.
  std::string label{};  ///< How a person finds it in the input, such as "line 17".
  std::string fault{};  ///< Why it cannot be read. Its first step then fails with this, which a Try can catch.
};

/// The steps inside the element of the step that is running. Let their errors pass, or undo to a Savepoint.
class HeldSteps {
 public:
  explicit HeldSteps(Run& run) : run_(run.handle()), api_(steps_api(run.host())) {}

  /// For an activity that `holds_steps`: runs them on the run's own headers and body.
  void run() { abi::call(api_.run_held, run_, nullptr); }

  /// For one that `holds_steps_for_items`.
  void run(const Item& item) {
    run(item, [](bool /*finished*/) {});
  }

  /// `ended(finished)` is called while the run's headers and body are still what the steps have made of the item.
  template <class Ended>
  void run(const Item& item, Ended ended) {
    const auto headers = item.headers.to_abi();
    const sluice_item raw{
        .size = sizeof raw,
        .kind = static_cast<sluice_kind>(item.kind),
        .headers = {headers.data(), headers.size()},
        .body = item.body.handle(),
        .label = abi::str(item.label),
        .ended = [](void* self, bool finished,
                    sluice_error* error) { return abi::guard(error, [&] { (*static_cast<Ended*>(self))(finished); }); },
        .self = &ended,
        .fault = abi::str(item.fault)};
    abi::call(api_.run_held, run_, &raw);
  }

 private:
  sluice_run* run_;
  const sluice_steps_api& api_;
};

}  // namespace sluice
