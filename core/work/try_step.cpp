#include "work/callers.hpp"
#include "work/interpreter.hpp"
#include "work/outage_watch.hpp"

namespace sluice::core {
namespace {

/// A step that meets a damaged body may pass that on as any error.
bool is_input_sound(Run& run) {
  Input& input = run.input;
  if (input.message && !input.is_unreadable && !std::exchange(input.is_known_sound, true)) {
    input.is_unreadable = Body(run.engine().bodies, input.message->body).damage().has_value();
  }
  return !input.is_unreadable;
}

/// Some errors say nothing about the steps that were tried. The run only has to wait its turn, or the host is stopping,
/// or an operator must decide. And input that cannot even be read must not be called done.
bool can_be_caught(const Error& error, Run& run) {
  const Transaction& transaction = run.transaction;
  if (transaction.gave_way() || transaction.is_overtaken() || transaction.batch().has_speculated() ||
      run.is_stopping() || run.input.is_unreadable) {
    return false;
  }
  return error.kind() == ErrorKind::unavailable || is_input_sound(run);
}

std::string_view word_for(ErrorKind kind) {
  if (kind == ErrorKind::invalid) {
    return "invalid";
  }
  return kind == ErrorKind::unavailable ? "unavailable" : "failed";
}

/// Runs the steps before the Catch. Gives the failure that the Catch is to deal with, and throws any other.
std::optional<Error> try_steps(const Step& step, Run& run, std::string_view fault) {
  std::optional<OutageWatch> outages;
  if (step.give_up_after) {
    outages.emplace(run, step);
  }
  try {
    const Limiting limiting(run, step);
    run_steps(std::span(step.steps).first(step.steps.size() - 1), run, fault);
  } catch (const Error& error) {
    if (!can_be_caught(error, run)) {
      throw;
    }
    if (error.kind() != ErrorKind::unavailable) {
      return error;
    }
    auto given_up = outages ? outages->meet(error) : std::nullopt;
    if (!given_up) {
      throw;
    }
    return given_up;
  }
  if (outages) {
    outages->note_success();
  }
  return std::nullopt;
}

}  // namespace

void run_try(const Step& step, Run& run, std::string_view fault) {
  Frame before = run.frame;
  const Position position = run.position;
  const bool was_loaded = run.input.loaded;
  const std::uint64_t savepoint = run.savepoints.mark();
  const std::optional<Error> failure = try_steps(step, run, fault);
  if (!failure) {
    run.savepoints.release(savepoint);
    return run.transaction.require_unspoilt();
  }
  const std::string reason = run.engine().log.mask(with_position(run, *failure));
  const std::string failed_step(run.step_name());
  note_caught(run, *failure, reason);
  run.savepoints.undo_to(savepoint);
  run.transaction.require_unspoilt();
  // Nothing is wrong with this item if the queue cannot hold it together with those before it.
  if (run.transaction.has_outgrown_a_queue()) {
    throw Error(*failure);
  }
  run.transaction.trace("caught: " + reason);
  run.has_chosen_its_way = true;
  run.failed_holder.reset();
  run.position = position;
  run.frame = std::move(before);
  // The adapter reads only once, so a second Read would not set these again.
  if (!was_loaded) {
    for (const Header& header : run.input.headers_of_read) {
      run.frame.headers.set(header);
    }
  }
  run.frame.headers.set({"ErrorReason", reason});
  run.frame.headers.set({"ErrorStep", failed_step});
  run.frame.headers.set({"ErrorKind", std::string(word_for(failure->kind()))});
  run_steps(std::span(step.steps).last(1), run);
}

}  // namespace sluice::core
