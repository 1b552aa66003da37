#include "testing/stand_ins.hpp"

#include <fmt/format.h>

namespace sluice::core {
namespace {

StepRequest request_of(const Run& run) {
  const InputLabel& label = run.input.label();
  // A message's key is its place in the store, which a later message may get again.
  const std::string id = run.input.message ? run.input.message->id : "";
  return {
      .identity = make_record(label.key.stored(), label.version, label.name, id, run.timings.path(), run.position.item),
      .failures = run.engine().attempts.of(label).failures,
      .headers = to_pairs(run.frame.headers)};
}

std::string bytes_of(const Body& body) {
  std::string bytes;
  body.read([&](std::string_view piece) { bytes += piece; });
  return bytes;
}

std::size_t next_answer(const StandIn& stand_in, std::int64_t used) {
  std::size_t place = 0;
  while (place + 1 < stand_in.answers.size() && used >= stand_in.answers[place].count) {
    used -= stand_in.answers[place++].count;
  }
  return place;
}

}  // namespace

std::unique_ptr<StandIns> StandIns::from_environment() {
  const char* folder = std::getenv(stand_ins_variable);
  return folder != nullptr && *folder != '\0' ? std::make_unique<StandIns>(folder) : nullptr;
}

StandIns::StandIns(std::filesystem::path folder)
    : folder_(std::move(folder)), script_(StandInScript::read(folder_)), used_(script_.stand_ins.size()) {
  for (const StepRequest& request : read_requests(folder_)) {
    remember(request, true);
  }
}

void StandIns::call(const ActivityCall& call, Run& run) {
  StepNames names = StepNames::of(*run.position.flow, call.step);
  const std::size_t place = stand_in_for(names);
  const bool is_real = place == StepRequest::none;
  const bool is_watched = std::ranges::any_of(script_.watched, [&](const auto& one) { return one.matches(names); });
  if (is_real && !is_watched) {
    return call.carry_out();
  }
  StepRequest request = request_of(run);
  request.params = to_pairs(parameters_of(call, run, is_real));
  if (!is_real) {
    run.transaction.need(fmt::format("the stand-in for step \"{}\" of {}", names.step, names.flow));
  }
  if (is_watched) {
    request.body = bytes_of(run.frame.body);
  }
  request.names = std::move(names);
  request.stand_in = place;
  note(request);
  if (is_real) {
    call.carry_out();
  } else {
    give_answer(request, call.step, run);
  }
  if (is_watched) {
    StepRequest result{.identity = request.identity,
                       .names = request.names,
                       .is_result = true,
                       .body = bytes_of(run.frame.body),
                       .headers = to_pairs(run.frame.headers)};
    note(result);
  }
}

void StandIns::give_answer(const StepRequest& request, const Step& step, Run& run) const {
  const std::vector<Answer>& answers = script_.stand_ins[request.stand_in].answers;
  const Answer& answer = answers[request.answer];
  if (answer.failure) {
    // `run --until-idle` ends once a round of attempts has got nowhere. But this outage ends after so many attempts.
    if (request.answer + 1 < answers.size()) {
      ++run.engine().progress;
    }
    throw Error(*answer.failure, answer.reason);
  }
  Body body(run.engine().bodies);
  body.append(answer.body.value_or(""));
  take_reply(step, answer.body ? &body : nullptr, to_headers(answer.headers), run.frame);
}

std::size_t StandIns::stand_in_for(const StepNames& names) const {
  for (std::size_t place = script_.stand_ins.size(); place > 0; --place) {
    if (script_.stand_ins[place - 1].steps.matches(names)) {
      return place - 1;
    }
  }
  return StepRequest::none;
}

void StandIns::note(StepRequest& request) {
  const std::scoped_lock lock(mutex_);
  if (request.stand_in != StepRequest::none) {
    const auto before = answered_.find(request.identity);
    request.is_answered_again = before != answered_.end() && gets_same_answer(request, before->second);
    request.answer = request.is_answered_again
                         ? before->second.answer
                         : next_answer(script_.stand_ins[request.stand_in], used_[request.stand_in]);
  }
  add_request(folder_, request);
  remember(request, false);
}

bool StandIns::gets_same_answer(const StepRequest& request, const Answered& before) const {
  if (before.stand_in != request.stand_in) {
    return false;
  }
  const std::optional<ErrorKind> failure = script_.stand_ins[before.stand_in].answers[before.answer].failure;
  if (failure == ErrorKind::unavailable) {
    return before.in_earlier_life;
  }
  return failure != ErrorKind::failed || before.failures == request.failures;
}

void StandIns::remember(const StepRequest& request, bool in_earlier_life) {
  if (request.stand_in != StepRequest::none) {
    answered_[request.identity] = {request.stand_in, request.answer, request.failures, in_earlier_life};
    used_.at(request.stand_in) += request.is_answered_again ? 0 : 1;
  }
}

}  // namespace sluice::core
