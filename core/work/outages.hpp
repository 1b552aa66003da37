// The outages that Try steps are waiting out, or have given up on.
//
// An outage has one clock for all input. Suppose that a server dies with a thousand files on their way, and GiveUpAfter
// is two minutes. All of them go to the Catch after two minutes, and not one in every two minutes. The clock is stored,
// so a restart does not set it back.
#pragma once

#include <map>
#include <mutex>
#include <set>

#include "base/clock.hpp"
#include "store/store.hpp"

namespace sluice::core {

/// An outage is known by a key for the flow, the Try and the endpoint. Safe to use from any thread.
class Outages {
 public:
  struct Meeting {
    Milliseconds give_up_after;
    Milliseconds memory;  ///< If nobody meets it again for this long, it counts as over.
    /// Empty if the endpoint was not even tried.
    std::string reason{};
    Milliseconds took{};  ///< To fail.
  };

  struct Standing {
    Milliseconds left;   ///< Until the Try gives up. If it is not above 0, it has.
    std::string reason;  ///< What the last real attempt met, if that is known.
  };

  explicit Outages(Store& store) : store_(store) {}

  Standing meet(const std::string& key, const Meeting& meeting);
  /// The endpoint works.
  void end(const std::string& key);
  /// A server that does not answer at all takes its whole time limit to fail. Once a Try has given up on such a one, it
  /// is left alone for ten times as long after each attempt, and the input goes straight to the Catch.
  bool is_left_alone(const std::string& key);
  bool is_empty();

 private:
  /// Its times are by the home's clock.
  struct Outage {
    std::int64_t since = 0;
    std::int64_t forgotten_at = 0;
    bool is_given_up = false;
    // Not stored.
    std::int64_t saved_at = 0;
    std::int64_t left_alone_until = 0;
    std::string reason{};
  };

  void load();
  void save(const std::string& key, const Outage* outage);

  Store& store_;
  std::mutex mutex_;  // Guards all below. It is taken before the store's.
  bool is_loaded_ = false;
  std::map<std::string, Outage> outages_;
};

/// What one run has learnt of outages. A Try among items runs many times, and a queue may have room for the first item
/// but not for the second. If that first success ended the outage, each attempt would set the clock back, and the Try
/// would never give up. So a success counts only when the run's steps have ended.
class OutageFindings {
 public:
  void note_success(std::string key) { working_.insert(std::move(key)); }
  void note_failure(std::string key);
  /// Ends the outages that are over. One that this run has met itself stays, unless the run has come to its end.
  void report(Outages& outages, bool has_come_to_its_end);

 private:
  std::set<std::string> working_;  // Their last use was a success.
  std::set<std::string> met_;
};

}  // namespace sluice::core
