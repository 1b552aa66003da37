#include "testing/stand_in_elements.hpp"

#include <fmt/format.h>

namespace sluice::core {
namespace {

ErrorKind kind_of_failure(const Element& element) {
  const std::string word = element.get("kind");
  if (same_name(word, "invalid")) {
    return ErrorKind::invalid;
  }
  if (same_name(word, "failed")) {
    return ErrorKind::failed;
  }
  if (same_name(word, "unavailable")) {
    return ErrorKind::unavailable;
  }
  throw invalid(fmt::format("kind: \"{}\" is none of invalid, failed and unavailable", word));
}

Answer read_answer(const Element& element, const std::filesystem::path& folder) {
  Answer answer{.count = number_in(element, "count", 1, most_messages)};
  if (element.is("fail")) {
    answer.failure = kind_of_failure(element);
    answer.reason = element.find("reason") != nullptr ? element.get("reason") : "the stand-in fails";
    return answer;
  }
  answer.body = content_of(element, folder);
  Headers headers = given_headers(element);
  if (element.find("json") != nullptr) {
    headers.add({"ContentType", "application/json"});
  }
  answer.headers = to_pairs(headers);
  return answer;
}

}  // namespace

StepChoice steps_chosen_by(const Element& element) {
  StepChoice choice{element.get("flow"), element.get("step"), element.get("activity")};
  if (choice.step.empty() && choice.activity.empty()) {
    throw invalid(fmt::format("<{}> needs the attribute \"step\" or \"activity\"", element.name));
  }
  return choice;
}

void require_chosen_step(const StepChoice& choice, const Plan& plan) {
  bool is_found = false;
  std::vector<std::string> known;
  for (const FlowEntry& entry : plan.flows) {
    each_step(entry.flow->steps, [&](const Step& step) {
      if (step.activity) {
        const StepNames names = StepNames::of(*entry.flow, step);
        is_found = is_found || choice.matches(names);
        known.push_back(choice.step.empty() ? step.text->activity : names.step);
      }
    });
  }
  if (!is_found) {
    const std::string& wanted = choice.step.empty() ? choice.activity : choice.step;
    throw invalid(fmt::format("there is no {}{}{}", choice.text(), choice.step.empty() ? "" : " that runs an activity",
                              is_one_of(wanted, known) ? "" : suggestion(wanted, known)));
  }
}

StandIn read_stand_in(const Element& element, const std::filesystem::path& folder) {
  StandIn stand_in{steps_chosen_by(element)};
  for (const Element& child : element.children) {
    stand_in.answers.push_back(read_answer(child, folder));
  }
  if (stand_in.answers.empty()) {
    stand_in.answers.emplace_back();
  }
  return stand_in;
}

}  // namespace sluice::core
