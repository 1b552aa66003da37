#pragma once

#include <deque>

#include "endpoints/reception.hpp"
#include "gate.hpp"
#include "operations.hpp"

namespace web {

struct Call;

/// Answers requests: those for endpoints, the console's files, and the operations of the API. Safe to use from any
/// thread.
class Site {
 public:
  Site(sluice::Host& host, const Settings& settings);

  void serve(Exchange& exchange, const Refusal* unreadable);
  /// Adds a point to the charts.
  void sample();
  /// The server is about to close its connections.
  void close();

 private:
  void route(Exchange& exchange);
  void authorize(const Call& call) const;
  void perform(const Call& call);
  void serve_session(const Call& call);
  void serve_samples(const Call& call);

  sluice::Host& host_;
  const Settings& settings_;
  const Operations operations_;
  Gate gate_;
  std::optional<Reception> reception_;
  std::mutex mutex_;                 // Guards samples_.
  std::deque<std::string> samples_;  // As JSON.
};

}  // namespace web
