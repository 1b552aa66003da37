// The host's side of sluice/extensions/steps.h.
#include <bit>

#include "flow/check_scope.hpp"
#include "work/header_limit.hpp"
#include "work/interpreter.hpp"
#include "work/run_extensions.hpp"
#include "work/step_values.hpp"

namespace sluice::core {
namespace {

/// The step that is calling. An adapter's `read` is also called during a step, and has no business with that.
const Step& calling_step(const Run& run) {
  const Step* step = run.position.step;
  if (step == nullptr || !step->activity || step->activity.pin.get() != run.caller) {
    throw failed("only an activity's `run` can ask for this");
  }
  return *step;
}

Frame frame_of(const sluice_item& item, const Frame& outer) {
  Frame frame{*static_cast<const Body*>(item.body), outer.headers, item.kind};
  for (const sluice_header& header : std::span(item.headers.items, item.headers.count)) {
    if (header.value.size == 0) {
      frame.headers.remove(abi::view(header.name));
    } else {
      frame.headers.set(Headers::from_abi(header));
    }
  }
  check_header_count(frame.headers.size());
  return frame;
}

void enter_item(Position& position, std::string_view label) {
  const std::string number = std::to_string(position.items_of_step);
  const bool is_inner = !position.item.empty();
  position.item.append(is_inner ? "." : "").append(number);
  position.item_label.append(is_inner ? ", " : "");
  if (label.empty()) {
    position.item_label.append("item ").append(number);
  } else {
    position.item_label.append(label);
  }
}

void return_to(const Position& holder, Run& run) {
  run.position = holder;
  run.resume_step();
}

void run_on_item(const Step& step, const sluice_item& item, Run& run) {
  if (item.body == nullptr || !std::has_single_bit(item.kind) ||
      (item.kind & step.activity->declaration.raw.item_kinds) == 0) {
    throw failed("an item needs a body, and one of the kinds that the declaration names");
  }
  const Position holder = run.position;
  Frame outer = frame_of(item, run.frame);
  enter_item(run.position, abi::view(item.label));
  std::swap(run.frame, outer);
  try {
    run_steps(step.steps, run, abi::view(item.fault));
    // What the holder now makes of the result is its own doing, but a fault in that is still one of this item.
    run.position.step = &step;
    run.position.line = step.text->line;
    if (item.ended != nullptr) {
      abi::call(item.ended, item.self, run.frame.finished);
    }
  } catch (...) {
    std::swap(run.frame, outer);
    throw;
  }
  std::swap(run.frame, outer);
  return_to(holder, run);
}

void run_held(Run& run, const sluice_item* item) {
  run.return_from_failure();
  const Step& step = calling_step(run);
  if (step.holds() != (item != nullptr ? SLUICE_HOLDS_ITEMS : SLUICE_HOLDS_IN_PLACE)) {
    throw failed("the declaration does not say that the activity holds steps in this way");
  }
  // A step may have a million items, and the host must be able to stop among them.
  run.require_not_stopping();
  if (item != nullptr) {
    run.transaction.require_room_for_item();
  }
  run.position.items_of_step += item != nullptr ? 1 : 0;
  Position holder = run.position;
  const std::uint64_t savepoint = run.savepoints.last_id();
  try {
    if (item != nullptr) {
      run_on_item(step, copy_sized(item), run);
    } else {
      run_steps(step.steps, run);
      return_to(holder, run);
    }
  } catch (...) {
    run.savepoints.owe_undo(savepoint, std::current_exception());
    run.failed_holder = std::move(holder);
    throw;
  }
}

void compute(Run& run, std::size_t param, std::string_view suffix, sluice_sink result) {
  run.return_from_failure();
  const Step& step = calling_step(run);
  const auto computed = std::ranges::find_if(
      step.computed, [&](const ComputedValue& one) { return one.value.param == param && one.value.suffix == suffix; });
  if (computed == step.computed.end()) {
    throw failed("the step has no such value to compute");
  }
  const std::string text = result_of(step, *computed, run);
  abi::call(result.write, result.self, abi::str(text));
}

std::uint32_t count_twins(Run& run, std::size_t param) {
  run.return_from_failure();
  const Step& own = calling_step(run);
  const auto text_in = [&](const Step& step) {
    const auto value = std::ranges::find(step.values, param, &Value::param);
    return value != step.values.end() ? std::string_view(value->text) : std::string_view();
  };
  std::uint32_t count = 0;
  bool is_earlier = true;
  each_step(run.position.flow->steps, [&](const Step& step) {
    is_earlier = is_earlier && &step != &own;
    if (is_earlier && step.activity.item == own.activity.item && text_in(step) == text_in(own)) {
      ++count;
    }
  });
  return count;
}

void blame_line(sluice_run* run, std::uint32_t line) {
  if (run != nullptr) {
    static_cast<Run*>(run)->position.line = static_cast<int>(line);
  } else if (CheckScope* scope = CheckScope::current()) {
    scope->blamed_line = static_cast<int>(line);
  }
}

}  // namespace

const sluice_steps_api steps_api{
    .size = sizeof(sluice_steps_api),
    .run_held = [](sluice_run* run, const sluice_item* item,
                   sluice_error* error) { return abi::guard(error, [&] { run_held(*static_cast<Run*>(run), item); }); },
    .compute =
        [](sluice_run* run, std::uint32_t param, sluice_str suffix, sluice_sink result, sluice_error* error) {
          return abi::guard(error, [&] { compute(*static_cast<Run*>(run), param, abi::view(suffix), result); });
        },
    .blame_line = blame_line,
    .count_twins =
        [](sluice_run* run, std::uint32_t param, std::uint32_t* count, sluice_error* error) {
          return abi::guard(error, [&] { *count = count_twins(*static_cast<Run*>(run), param); });
        },
};

}  // namespace sluice::core
