#pragma once

#include <condition_variable>
#include <list>
#include <mutex>
#include <sluice/adapter.hpp>

#include "ticket.hpp"

namespace web {

/// The requests that wait for one endpoint's workers, in the order of their arrival. They are only in memory: until a
/// run has committed, a request is its caller's. Any thread may use this.
class Line {
 public:
  class Place;
  using Turn = std::shared_ptr<Place>;

  // For a connection's thread.

  /// Waits for the verdict. A request that is not being run yet is withdrawn once `has_left` says so. Any request that
  /// can still be undone is withdrawn at its deadline, or once `must_end` says so.
  Verdict wait(Ticket ticket, const std::function<bool()>& has_left, const std::function<bool()>& must_end);

  // For the workers.

  void add_worker(sluice::Source source);
  /// After the last, all that waits is refused.
  void remove_worker(sluice::Source source);

  /// The first request that waits, or null. It must later be given to `put_back` or `decide`.
  Turn take();
  /// The run is about to be kept. False if the caller has been told that it will not be.
  bool settle(const Turn& turn);
  void put_back(const Turn& turn);
  void decide(const Turn& turn, Verdict verdict);

  class Place {
   public:
    explicit Place(Ticket given) : ticket(std::move(given)) {}

    const Ticket ticket;

   private:
    friend Line;
    enum class Stage : std::uint8_t { waiting, running, settled, withdrawn, decided };

    Stage stage_ = Stage::waiting;
    Verdict verdict_;
    std::condition_variable decided_;
  };

 private:
  void wake_workers(milliseconds delay) const;

  std::mutex mutex_;  // Guards what follows, and all of a Place but its ticket.
  std::list<Turn> places_;
  std::vector<sluice::Source> workers_;
};

}  // namespace web
