// What a flow test and its host tell each other about stand-ins. They are two processes, so they use two files in the
// scratch home: the test writes the script before each round, and the host adds each request to a journal.
#pragma once

#include <filesystem>
#include <optional>
#include <sluice/headers.hpp>
#include <string>
#include <vector>

namespace sluice::core {

struct Flow;
struct Step;

/// The environment variable that has a host follow a script. It names the folder of the two files.
constexpr const char* stand_ins_variable = "SLUICE_STAND_INS";

/// What a step can be found by.
struct StepNames {
  std::string flow{};
  std::string step{};
  std::vector<std::string> activity{};  ///< Its short name, name and aliases.

  /// Only for a step that has an activity.
  static StepNames of(const Flow& flow, const Step& step);
  void fields(auto& each) { each(flow, step, activity); }
};

/// Chooses steps. A name that is empty matches all.
struct StepChoice {
  std::string flow{};
  std::string step{};
  std::string activity{};

  bool matches(const StepNames& names) const;
  /// Such as `step "Ship" of flow "Orders"`.
  std::string text() const;
  void fields(auto& each) { each(flow, step, activity); }
};

using Pairs = std::vector<std::pair<std::string, std::string>>;

Pairs to_pairs(const Headers& headers);
Headers to_headers(const Pairs& pairs);

struct Answer {
  std::optional<ErrorKind> failure{};
  std::string reason{};
  std::optional<std::string> body{};
  Pairs headers{};
  std::int64_t count = 1;

  void fields(auto& each) { each(failure, reason, body, headers, count); }
};

struct StandIn {
  StepChoice steps{};
  std::vector<Answer> answers{};  ///< At least one. The last is given for ever.

  void fields(auto& each) { each(steps, answers); }
};

struct StandInScript {
  std::vector<StandIn> stand_ins{};   ///< Of all rounds so far. The last that matches a step counts.
  std::vector<StepChoice> watched{};  ///< The steps whose requests this round has expectations on.

  static StandInScript read(const std::filesystem::path& folder);
  void write(const std::filesystem::path& folder) const;
  void fields(auto& each) { each(stand_ins, watched); }
};

/// What a step was given or, for a result, what it passed on.
struct StepRequest {
  static constexpr std::size_t none = SIZE_MAX;

  /// The input, the place in the flows and the item. A run that is repeated makes a request with the same identity.
  std::string identity{};
  int failures = 0;  ///< How often the input had failed before.
  StepNames names{};
  std::size_t stand_in = none;  ///< The place of that which answered, and of its answer.
  std::size_t answer = none;
  bool is_answered_again = false;  ///< It got the answer that it had got before.
  bool is_result = false;
  std::string body{};
  Pairs headers{};
  Pairs params{};

  void fields(auto& each) {
    each(identity, failures, names, stand_in, answer, is_answered_again, is_result, body, headers, params);
  }
};

/// Reads the journal, and cuts off an entry that a crash has left unfinished.
std::vector<StepRequest> read_requests(const std::filesystem::path& folder);
void add_request(const std::filesystem::path& folder, const StepRequest& request);

}  // namespace sluice::core
