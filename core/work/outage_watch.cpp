#include "work/outage_watch.hpp"

#include <fmt/format.h>

namespace sluice::core {

OutageWatch::OutageWatch(Run& run, const Step& step)
    : run_(run),
      step_(step),
      flow_(*run.position.flow),
      outer_(run.outage_watch),
      has_outages_(run.rehearsal == nullptr && !run.engine().outages.is_empty()) {
  run.outage_watch = this;
}

std::string OutageWatch::key_of(std::string_view endpoint) const {
  return fmt::format("{}/{}/{}", lower(flow_.file->name), lower(step_.text->name), endpoint);
}

bool OutageWatch::spares(std::string_view endpoint) {
  last_named_ = Clock::now();
  if (has_outages_) {
    named_.emplace(endpoint);
  }
  return (has_outages_ && run_.engine().outages.is_left_alone(key_of(endpoint))) ||
         (outer_ != nullptr && outer_->spares(endpoint));
}

std::optional<Error> OutageWatch::meet(const Error& error) {
  // A trace neither waits, nor starts the clock that real input goes by.
  if (run_.rehearsal != nullptr) {
    return error;
  }
  Engine& engine = run_.engine();
  const Need& need = run_.transaction.need_of_step();
  // What only this input lacks, such as room for a large file, is not over when other input gets through.
  const std::string endpoint = need.is_own ? "the input " + run_.input.key().stored() : need.endpoint;
  for (const std::string& other : named_) {
    if (other != endpoint) {
      run_.outage_findings.note_success(key_of(other));
    }
  }
  run_.outage_findings.note_failure(key_of(endpoint));
  const Milliseconds patience = step_.give_up_after.value_or(Milliseconds());
  // Input that waits is tried again after each back-off, so it keeps the outage in mind.
  const Milliseconds memory = std::chrono::minutes(10) + 2 * engine.max_backoff.load();
  const auto standing =
      engine.outages.meet(key_of(endpoint), {.give_up_after = patience,
                                             .memory = std::max(memory, patience),
                                             .reason = need.is_behind ? "" : error.what(),
                                             .took = std::chrono::ceil<Milliseconds>(Clock::now() - last_named_)});
  if (standing.left > Milliseconds()) {
    run_.give_up_in(standing.left + Milliseconds(1));
    return std::nullopt;
  }
  return unavailable(standing.reason.empty() ? error.what() : standing.reason);
}

void OutageWatch::note_success() {
  if (!has_outages_) {
    return;
  }
  // A step that names no endpoint has its outage under the empty name.
  named_.emplace("");
  named_.emplace("the input " + run_.input.key().stored());
  for (const std::string& endpoint : named_) {
    run_.outage_findings.note_success(key_of(endpoint));
  }
}

}  // namespace sluice::core
