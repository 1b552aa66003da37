#include "work/onlooker.hpp"

#include <bit>

#include "work/step_values.hpp"

namespace sluice::core {

Headers parameters_of(const ActivityCall& call, Run& run, bool will_run) {
  const std::vector<Parameter>& params = call.step.activity->declaration.params;
  Headers named;
  for (const Value& value : call.values) {
    const Parameter& param = params[value.param];
    if (!value.is_computed) {
      named.set({param.spelled(value.suffix), param.has(SLUICE_PARAM_SECRET) ? std::string(masked) : value.text});
    }
  }
  const int line = run.position.line;
  for (const ComputedValue& computed : call.step.computed) {
    const Parameter& param = params[computed.value.param];
    if (!param.is_read_at_run_time()) {
      continue;
    }
    try {
      const std::string text = result_of(call.step, computed, run);
      named.set({param.spelled(computed.value.suffix), param.has(SLUICE_PARAM_SECRET) ? std::string(masked) : text});
    } catch (const Error&) {
      if (!will_run && !param.has(SLUICE_PARAM_EXPRESSION)) {
        throw;
      }
      run.position.line = line;
    }
  }
  return named;
}

void take_reply(const Step& step, const Body* body, const Headers& headers, Frame& frame) {
  if (body != nullptr) {
    frame.body = *body;
    frame.headers.remove("ContentType");
    // An activity that can give several kinds says which as it runs. Here, the first that has bytes must do.
    constexpr sluice_kind with_bytes = SLUICE_KIND_MESSAGE | SLUICE_KIND_FILE | SLUICE_KIND_TEXT | SLUICE_KIND_ROWS;
    const sluice_kind kinds = step.activity->declaration.raw.gives & with_bytes;
    if (kinds != 0 && (kinds & frame.kind) == 0) {
      frame.kind = sluice_kind{1} << std::countr_zero(kinds);
    }
  }
  for (const Header& header : headers) {
    frame.headers.set(header);
  }
}

}  // namespace sluice::core
