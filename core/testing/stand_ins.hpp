// In the host of a flow test: answers in place of the steps that the test stands in for, and notes what steps are
// given.
//
// A run may be repeated, after a crash or an outage, and then makes its requests again. If each repeat used up an
// answer, a test would pass or fail by where the crash fell. So a repeat gets the answer that it got before. Only a
// failure that the host has taken note of, by counting an attempt or by waiting, is followed by the next answer.
#pragma once

#include <map>
#include <mutex>

#include "testing/stand_in_script.hpp"
#include "work/onlooker.hpp"

namespace sluice::core {

/// Safe to use from any thread.
class StandIns final : public Onlooker {
 public:
  /// Null unless this process is the host of a test that has a script.
  static std::unique_ptr<StandIns> from_environment();
  explicit StandIns(std::filesystem::path folder);

  void call(const ActivityCall& call, Run& run) override;

 private:
  struct Answered {
    std::size_t stand_in;
    std::size_t answer;
    int failures;
    bool in_earlier_life;
  };

  std::size_t stand_in_for(const StepNames& names) const;
  void give_answer(const StepRequest& request, const Step& step, Run& run) const;
  /// Chooses the answer, if there is a stand-in, and adds the request to the journal.
  void note(StepRequest& request);
  bool gets_same_answer(const StepRequest& request, const Answered& before) const;
  void remember(const StepRequest& request, bool in_earlier_life);

  const std::filesystem::path folder_;
  const StandInScript script_;

  std::mutex mutex_;                          // Guards the journal, and all below.
  std::map<std::string, Answered> answered_;  // By the identity of the request.
  std::vector<std::int64_t> used_;            // For each stand-in, how many of its answers are used up.
};

}  // namespace sluice::core
