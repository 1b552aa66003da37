#include "testing/request_expectations.hpp"

#include <fmt/format.h>

#include <map>

#include "testing/misfit.hpp"
#include "testing/stand_in_elements.hpp"

namespace sluice::core {
namespace {

/// A request, and each time that it was made again.
using Attempts = std::vector<const StepRequest*>;

/// The requests of the steps that one choice stands for, in the order in which each was first made.
struct Made {
  std::string subject;
  std::string_view noun;  ///< "request" or "result".
  int line = 0;           ///< Of the last expectation on them.
  std::vector<Attempts> requests{};
  std::size_t next = 0;
};

std::vector<Attempts> requests_of(const StepChoice& choice, bool results, std::span<const StepRequest> all) {
  std::vector<Attempts> requests;
  std::map<std::string_view, std::size_t> places;
  for (const StepRequest& request : all) {
    if (request.is_result == results && choice.matches(request.names)) {
      const auto [entry, is_new] = places.emplace(request.identity, requests.size());
      if (is_new) {
        requests.emplace_back();
      }
      requests[entry->second].push_back(&request);
    }
  }
  return requests;
}

std::string request_misfit(const StepRequest& request, const std::optional<std::string>& exact, const Element& item) {
  std::string why = values_misfit(to_headers(request.params), item, "param");
  if (why.empty()) {
    why = values_misfit(to_headers(request.headers), item, "header");
  }
  return why.empty() ? misfit(request.body, exact, item) : why;
}

void check_next(Made& made, const Element& item, const std::filesystem::path& folder) {
  const auto exact = content_of(item, folder);
  for (auto left = number_in(item, "count", 1, most_messages); left > 0; --left) {
    if (made.next == made.requests.size()) {
      throw failed(fmt::format("{} got no {} {}", made.subject, made.noun, made.next + 1));
    }
    const Attempts& attempts = made.requests[made.next++];
    for (const StepRequest* attempt : attempts) {
      if (const std::string why = request_misfit(*attempt, exact, item); !why.empty()) {
        throw failed(fmt::format("{} {} of {}{} {}", made.noun, made.next, made.subject,
                                 attempt == attempts.front() ? "" : ", when it was made again,", why));
      }
    }
  }
}

}  // namespace

bool is_about_a_step(const Element& expectation) {
  return expectation.is("request") || expectation.is("no-request") || expectation.is("result");
}

void check_requests(const Element& expect, std::span<const StepRequest> requests, const std::filesystem::path& folder,
                    FaultList& faults) {
  std::map<std::string, Made> by_choice;
  for (const Element& item : expect.children) {
    if (!is_about_a_step(item)) {
      continue;
    }
    try {
      const StepChoice choice = steps_chosen_by(item);
      const char* noun = item.is("result") ? "result" : "request";
      const auto [entry, is_new] = by_choice.emplace(noun + lower(choice.text()), Made{choice.text(), noun});
      Made& made = entry->second;
      made.line = item.line;
      if (is_new) {
        made.requests = requests_of(choice, item.is("result"), requests);
      }
      if (!item.is("no-request")) {
        check_next(made, item, folder);
      }
    } catch (const Error& error) {
      faults.add(item.line, error.what());
    }
  }
  for (const auto& [key, made] : by_choice) {
    if (made.next < made.requests.size()) {
      faults.add(made.line, fmt::format("{} got {} more than the expected {}s, first {}", made.subject,
                                        made.requests.size() - made.next, made.noun,
                                        excerpt(made.requests[made.next].front()->body)));
    }
  }
}

}  // namespace sluice::core
