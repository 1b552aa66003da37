#include "line.hpp"

namespace web {
namespace {

using namespace std::chrono_literals;

/// How often a request that waits looks whether its caller has left.
constexpr milliseconds look_interval = 100ms;
/// How long a request waits past its deadline for the commit of a run that has ended.
constexpr milliseconds commit_patience = 30s;

Verdict not_done(const std::string& cause) { return {Refusal(503, "the request was not carried out: " + cause)}; }

}  // namespace

Verdict Line::wait(Ticket ticket, const std::function<bool()>& has_left, const std::function<bool()>& must_end) {
  using Stage = Place::Stage;
  const auto place = std::make_shared<Place>(std::move(ticket));
  std::unique_lock lock(mutex_);
  const auto entry = places_.insert(places_.end(), place);
  const auto leave = [&](Stage stage) {
    place->stage_ = stage;
    places_.erase(entry);
  };
  wake_workers({});
  while (!place->decided_.wait_for(lock, look_interval, [&] { return place->stage_ == Stage::decided; })) {
    const auto overdue = Clock::now() - place->ticket.deadline;
    const bool is_stopping = workers_.empty() || must_end();
    if (place->stage_ == Stage::settled && overdue > commit_patience) {
      leave(Stage::withdrawn);
      return {not_known()};
    }
    const bool is_unwanted = place->stage_ == Stage::waiting && has_left();
    if (place->stage_ != Stage::settled && (is_stopping || overdue > 0s || is_unwanted)) {
      leave(Stage::withdrawn);
      return not_done(is_stopping ? "the endpoint is stopping" : "its time was up");
    }
  }
  leave(Stage::decided);
  return std::move(place->verdict_);
}

void Line::wake_workers(milliseconds delay) const {
  for (const sluice::Source& worker : workers_) {
    worker.wake(delay);
  }
}

void Line::add_worker(sluice::Source source) {
  const std::scoped_lock lock(mutex_);
  workers_.push_back(source);
}

void Line::remove_worker(sluice::Source source) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(workers_, [&](const sluice::Source& one) { return one.handle() == source.handle(); });
}

Line::Turn Line::take() {
  const std::scoped_lock lock(mutex_);
  const auto first = std::ranges::find(places_, Place::Stage::waiting, &Place::stage_);
  if (first == places_.end()) {
    return nullptr;
  }
  (*first)->stage_ = Place::Stage::running;
  return *first;
}

bool Line::settle(const Turn& turn) {
  const std::scoped_lock lock(mutex_);
  if (turn->stage_ == Place::Stage::withdrawn) {
    return false;
  }
  turn->stage_ = Place::Stage::settled;
  return true;
}

void Line::put_back(const Turn& turn) {
  const std::scoped_lock lock(mutex_);
  if (turn->stage_ != Place::Stage::withdrawn) {
    turn->stage_ = Place::Stage::waiting;
    wake_workers(look_interval);
  }
}

void Line::decide(const Turn& turn, Verdict verdict) {
  const std::scoped_lock lock(mutex_);
  if (turn->stage_ != Place::Stage::withdrawn) {
    turn->stage_ = Place::Stage::decided;
    turn->verdict_ = std::move(verdict);
    turn->decided_.notify_one();
  }
}

}  // namespace web
