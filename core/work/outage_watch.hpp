#pragma once

#include <set>

#include "work/run.hpp"

namespace sluice::core {

/// Follows the endpoints that the steps of one Try use, while they run, and decides when that Try gives up on one.
/// work/outages.hpp has the clocks.
class OutageWatch {
 public:
  OutageWatch(Run& run, const Step& step);
  OutageWatch(const OutageWatch&) = delete;
  OutageWatch& operator=(const OutageWatch&) = delete;
  ~OutageWatch() { run_.outage_watch = outer_; }

  /// A step is about to use the endpoint. True if this Try, or one around it, would rather not even attempt that.
  bool spares(std::string_view endpoint);
  /// The steps have met an outage. Gives the reason for the Catch, or nothing if the input is to wait.
  std::optional<Error> meet(const Error& error);
  void note_success();

 private:
  std::string key_of(std::string_view endpoint) const;

  Run& run_;
  const Step& step_;
  const Flow& flow_;
  OutageWatch* const outer_;
  const bool has_outages_;                    // Without any, there is nothing to follow.
  std::set<std::string, std::less<>> named_;  // The endpoints that the steps have named.
  Clock::time_point last_named_ = Clock::now();
};

}  // namespace sluice::core
