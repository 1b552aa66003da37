#include "tracing/tracer.hpp"

#include <fmt/format.h>

namespace sluice::core {
namespace {

using Result = TracedStep::Outcome;

/// A step that repeats others in place has no items by which to cut the trace short.
constexpr std::size_t most_held_steps = 500;

/// How many effects have been held back. It is kept in a note, since a Try that undoes them also undoes the notes.
constexpr std::string_view count_note = "$trace/effects";

std::size_t effects_so_far(const Run& run) {
  const auto note = run.notes.find(count_note);
  return note != run.notes.end() ? to_number<std::size_t>(note->second).value_or(0) : 0;
}

bool is_among(const std::vector<std::string>& names, const Step& step) {
  return std::ranges::any_of(names, [&](const std::string& name) { return is_chosen_by(name, step); });
}

std::string written(const Step& step, std::string_view attribute) {
  const Setting* setting = find_setting(step.text->params, attribute);
  return setting != nullptr ? setting->value : "";
}

std::string note_on(const Step& step, const Run& run) {
  const Headers& headers = run.frame.headers;
  if (step.text->form == StepForm::choice_case) {
    return "taken: " + written(step, "Test");
  }
  if (step.text->form == StepForm::otherwise) {
    return "taken: no Case holds";
  }
  if (step.text->form == StepForm::rescue) {
    const bool waits = headers.get("ErrorKind") == "unavailable";
    return fmt::format("caught{}: {}", waits ? ", as it would be after GiveUpAfter" : "", headers.get("ErrorReason"));
  }
  if (step.text->form == StepForm::call) {
    return "calls " + written(step, "Flow");
  }
  return step.holds() == SLUICE_HOLDS_LATER ? "its steps run later, in a run of their own" : "";
}

TracedStep traced_of(const Step& step, const Run& run) {
  return {step.text->name, step.text->activity, run.position.flow->file->path, step.text->line};
}

bool is_written_on(const Step& step, const Declaration& declaration, std::string_view name) {
  const auto wanted = match_parameter(declaration, name);
  return wanted && step.given[wanted->param];
}

void develop(TracedStep& step, const Lens& lens) {
  step.params = lens.headers(step.params);
  if (step.frame) {
    step.frame = lens.develop(*step.frame);
  }
  for (TracedStep& held : step.steps) {
    develop(held, lens);
  }
}

}  // namespace

bool is_chosen_by(std::string_view name, const Step& step) {
  if (!step.activity) {
    return false;
  }
  const Declaration& declaration = step.activity->declaration;
  return name == "*" || same_name(name, step.text->name) || same_name(name, declaration.short_name) ||
         is_one_of(name, declaration.names());
}

void Tracer::enter(const Step& step, Run& run) {
  follow_item(open_.back(), run);
  Open open{traced_of(step, run), is_among(rules_.acting, step)};
  open.traced.note = lens_.text(note_on(step, run));
  open.item_number = run.position.item;
  open_.push_back(std::move(open));
}

void Tracer::pass_over(const Step& step, Run& run) {
  follow_item(open_.back(), run);
  TracedStep traced = traced_of(step, run);
  traced.outcome = Result::passed_over;
  traced.note = lens_.text("When does not hold: " + step.text->when->text());
  add_to_holder(std::move(traced), false);
}

void Tracer::leave(const Step& /*step*/, Run& run, const Error* failure) {
  Open open = std::move(open_.back());
  open_.pop_back();
  close_item(open, failure != nullptr);
  if (failure == nullptr) {
    open.traced.frame = lens_.shoot(run.frame);
    if (run.frame.finished && open.traced.steps.empty() && open.traced.note.empty()) {
      open.traced.note = run.position.item.empty() ? "it ends the flow" : "it ends the item";
    }
  } else {
    open.traced.outcome = Result::failed;
    // The failure passes through each step around it, and is told only where it arose.
    if (!open.saw_failure) {
      open.traced.note = lens_.text(failure->what());
    }
  }
  add_to_holder(std::move(open.traced), open.saw_failure || failure != nullptr);
}

void Tracer::follow_item(Open& holder, const Run& run) {
  if (run.position.item != holder.item_number) {
    close_item(holder, false);
    holder.item_number = run.position.item;
    holder.item = TracedStep{.name = lens_.text(run.position.item_label), .frame = lens_.shoot(run.frame)};
  }
}

void Tracer::close_item(Open& holder, bool ended_the_step) {
  if (!holder.item) {
    return;
  }
  bool is_shown = ++holder.items <= rules_.most_items || ended_the_step;
  if (std::exchange(holder.item_saw_failure, false) && !is_shown) {
    is_shown = ++holder.failed_items <= rules_.most_items;
  }
  if (is_shown) {
    holder.traced.steps.push_back(std::move(*holder.item));
  } else {
    ++holder.traced.left_out;
  }
  holder.item.reset();
}

void Tracer::add_to_holder(TracedStep step, bool saw_failure) {
  Open& holder = open_.back();
  holder.saw_failure |= saw_failure;
  holder.item_saw_failure |= saw_failure;
  TracedStep& parent = holder.item ? *holder.item : holder.traced;
  if (parent.steps.size() < most_held_steps) {
    parent.steps.push_back(std::move(step));
  } else {
    ++parent.left_out;
  }
}

void Tracer::call(const ActivityCall& call, Run& run) {
  const auto reply = std::ranges::find_if(
      rules_.replies, [&](const TraceRules::Reply& one) { return is_chosen_by(one.step, call.step); });
  if (is_among(rules_.down, call.step)) {
    open_.back().traced.params = parameters_of(call, run, false);
    throw unavailable("it is down, as the trace was told");
  }
  if (reply != rules_.replies.end()) {
    hold_back(call, run, "it acts outside");
    open_.back().traced.outcome = Result::replied;
    open_.back().traced.note = "not carried out: the reply was given";
    return take_reply(call.step, &reply->body, rules_.reply_headers, run.frame);
  }
  if (call.acts_outside && !open_.back().may_act) {
    return hold_back(call, run, "it acts outside");
  }
  show_computed(call, run);
  carry_out_guarded(call, run);
}

void Tracer::show_computed(const ActivityCall& call, Run& run) {
  // The value of an expression can be as large as the input, and the items show it anyway.
  const std::vector<Parameter>& params = call.step.activity->declaration.params;
  Headers shown;
  for (const Value& value : call.values) {
    const bool is_computed = std::ranges::any_of(call.step.computed, [&](const ComputedValue& one) {
      return one.value.param == value.param && one.value.suffix == value.suffix;
    });
    if (is_computed && !value.is_computed && !params[value.param].has(SLUICE_PARAM_SECRET)) {
      shown.set({params[value.param].spelled(value.suffix), value.text});
    }
  }
  if (call.step.holds() != SLUICE_HOLDS_ITEMS && shown.size() < call.step.computed.size()) {
    for (const Header& late : parameters_of(call, run, true)) {
      const auto match = match_parameter(call.step.activity->declaration, late.name);
      if (match && params[match->param].is_read_at_run_time() && call.step.given[match->param]) {
        shown.set(late);
      }
    }
  }
  open_.back().traced.params = std::move(shown);
}

void Tracer::carry_out_guarded(const ActivityCall& call, Run& run) {
  const Frame before = run.frame;
  try {
    call.carry_out();
  } catch (const Error&) {
    if (open_.back().stopped_at.empty()) {
      throw;
    }
  }
  if (!open_.back().stopped_at.empty()) {
    run.frame = before;
    hold_back(call, run, open_.back().stopped_at);
  }
}

void Tracer::hold_back(const ActivityCall& call, Run& run, const std::string& why) {
  Headers params;
  for (const Header& param : parameters_of(call, run, false)) {
    if (is_written_on(call.step, call.step.activity->declaration, param.name)) {
      params.set(param);
    }
  }
  TracedStep& traced = open_.back().traced;
  traced.outcome = Result::held_back;
  traced.note = lens_.text("not carried out: " + why);
  traced.params = params;
  add_effect(run, {"outside", lens_.text(fmt::format("carry out step \"{}\"", traced.name)), lens_.headers(params),
                   lens_.body(run.frame.body)});
}

bool Tracer::is_held_back() {
  open_.back().is_trusted = true;
  return !open_.back().may_act;
}

void Tracer::before_use_of(std::string_view endpoint) {
  if (!open_.back().is_trusted) {
    before_write_to(endpoint);
  }
}

void Tracer::before_write_to(std::string_view endpoint) {
  if (Open& open = open_.back(); !open.may_act) {
    if (open.stopped_at.empty()) {
      open.stopped_at = fmt::format("it needs {}", endpoint);
    }
    throw invalid("a trace does not act outside");
  }
}

void Tracer::would(Run& run, std::string_view what, const Body* content) {
  open_.back().traced.note = lens_.text(fmt::format("would {}", what));
  add_effect(
      run, {"outside", lens_.text(what), {}, content != nullptr ? std::optional(lens_.body(*content)) : std::nullopt});
}

void Tracer::add_effect(Run& run, TracedEffect effect) {
  const std::size_t count = effects_so_far(run);
  if (count < most_effects) {
    effects_.resize(count);
    effects_.push_back(std::move(effect));
  }
  run.notes[std::string(count_note)] = std::to_string(count + 1);
}

void Tracer::finish(const Run& run, Trace& trace) {
  trace.whole = std::move(open_.front().traced);
  develop(trace.whole, lens_);
  if (!trace.failure) {
    const std::size_t count = effects_so_far(run);
    effects_.resize(std::min(count, most_effects));
    trace.more_effects = count - effects_.size();
    trace.effects = std::move(effects_);
  }
}

}  // namespace sluice::core
