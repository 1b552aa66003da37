#include "work/completer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/shortage.hpp"
#include "store/error_table.hpp"
#include "work/engine.hpp"
#include "work/plugins_delay.hpp"

namespace sluice::core {
namespace {

// These bound the memory of open intents, and how far a worker runs ahead of its lane. A call takes only a part of
// those that may wait, so that workers go on while it waits for the disk.
constexpr std::size_t most_in_a_call = 1024;
constexpr std::size_t most_waiting = 4096;
// Slow intents are counted for each folder, so that one folder that cannot be changed holds up no other. Once a lane
// has very many, only folders that have none get more.
constexpr std::size_t most_slow_in_a_folder = 20'000;
constexpr std::size_t most_slow_in_a_lane = 60'000;
constexpr std::size_t most_in_an_outage = 20'000;
// While slow intents keep failing, a call takes only a few, so that quick ones do not wait long for it to end.
constexpr std::size_t most_in_a_doubtful_call = 64;
// Sweeps wait for a gap between the intents, unless there are more than this.
constexpr std::size_t most_sweeps_put_off = 256;

// Workers wait for a lane that is merely behind. One whose call is silent for this long counts as down, so that they
// go on with input for other endpoints.
constexpr std::chrono::seconds silence_of_a_dead_lane(10);
constexpr std::chrono::seconds idle_life_of_a_lane(5);
constexpr std::chrono::minutes longest_wait_of_a_sweep(10);
// A call that hangs must not make the operator's command hang too.
constexpr std::chrono::minutes longest_wait_to_park(2);
constexpr std::chrono::minutes log_period(10);
constexpr std::size_t most_lines_in_a_period = 5;

}  // namespace

Clock::time_point Completer::Lane::next_due() const {
  const auto first_sweep = sweeps.empty() ? Clock::time_point::max() : sweeps.begin()->first;
  const auto first = std::min(intents.next_due(), first_sweep);
  return outage.early_try ? first : std::max(first, outage.until);
}

bool Completer::Lane::is_down() const { return outage.failures > 0 || call.stall(silence_of_a_dead_lane).has_value(); }

/// The wait doubles from 100 ms with each failure, and ends at a multiple of itself since the lane was born. So intents
/// that began to fail at different times soon come due together, and are tried over one connection.
Clock::time_point Completer::Lane::next_try(int failures, Milliseconds longest) const {
  const Milliseconds doubled(std::int64_t{100} << std::clamp(failures - 1, 0, 30));
  const Milliseconds period = std::max(std::min(doubled, longest), Milliseconds(1));
  return born + period * ((Clock::now() - born) / period + 1);
}

Completer::Completer(Engine& engine) : engine_(engine), places_(engine.store) {
  add(engine.store.read(open_intents));
  for (StagingPlace& place : engine.store.read(staging_places)) {
    add_sweep(std::move(place), false);
  }
}

Completer::~Completer() { stop(Clock::time_point::max()); }

void Completer::start() {
  const std::scoped_lock lock(mutex_);
  started_ = true;
  for (auto& [key, lane] : lanes_) {
    rouse(lane);
  }
}

bool Completer::stop(Clock::time_point deadline) {
  std::unique_lock lock(mutex_);
  stopping_ = true;
  for (auto& [key, lane] : lanes_) {
    lane.changed.notify_all();
  }
  for (auto& entry : lanes_) {
    if (Lane& lane = entry.second; lane.thread.joinable()) {
      if (!lane_rested_.wait_until(lock, deadline, [&] { return lane.ended; })) {
        return false;
      }
      lane.thread.join();
    }
  }
  return true;
}

void Completer::add(std::vector<Intent> intents) noexcept {
  const std::scoped_lock lock(mutex_);
  for (Intent& intent : intents) {
    Lane* lane = nullptr;
    std::list<Pending> node;
    insist([&] {
      lane = &lane_of(intent.resource, intent.endpoint);
      node.resize(1);
      node.front().target = Key::named(intent.target);
      engine_.reservations.open_intent(node.front().target, intent.data);
    });
    if (intent.not_before != 0) {
      node.front().not_before = Clock::now() + plugins_delay(intent.not_before - engine_.store.clock().elapsed());
    }
    node.front().intent = std::move(intent);
    insist([&] { lane->intents.add(node); });
    // A step has often just reached the endpoint when it adds an intent, so that is worth one try in each back-off.
    if (lane->outage.failures > 0 && !std::exchange(lane->outage.tried_early, true)) {
      lane->outage.early_try = true;
    }
    rouse(*lane);
  }
}

void Completer::add_sweep(StagingPlace place, bool of_this_life) {
  Lane& lane = lane_of(place.resource, place.endpoint);
  lane.sweeps.emplace(Clock::time_point{}, Sweep{std::move(place), of_this_life});
  rouse(lane);
}

void Completer::retry_now() noexcept {
  const std::scoped_lock lock(mutex_);
  for (auto& [key, lane] : lanes_) {
    lane.intents.retry_now();
    lane.outage.until = {};
    while (!lane.sweeps.empty() && lane.sweeps.rbegin()->first != Clock::time_point{}) {
      auto waiting = lane.sweeps.extract(std::prev(lane.sweeps.end()));
      waiting.key() = {};
      lane.sweeps.insert(std::move(waiting));
    }
    lane.changed.notify_all();
  }
}

std::size_t Completer::revive() noexcept {
  const std::scoped_lock lock(mutex_);
  if (!started_ || stopping_) {
    return 0;
  }
  // If memory runs out here, the next start sweeps those places.
  if_possible([&] {
    for (StagingPlace& place : places_.close_unused()) {
      add_sweep(std::move(place), true);
    }
  });
  std::size_t waiting = 0;
  for (auto entry = lanes_.begin(); entry != lanes_.end();) {
    Lane& lane = entry->second;
    rouse(lane);
    if (lane.busy && lane.is_down()) {
      if_possible([&] { engine_.reservations.signal({Signal::What::room_in_lane, lane.resource}); });
    }
    if (!lane.has_thread()) {
      waiting += lane.intents.quick_count() + lane.intents.slow_count();
    }
    const bool retired = !lane.thread.joinable() && !lane.has_work() && lane.awaited == 0;
    entry = retired ? lanes_.erase(entry) : std::next(entry);
  }
  return waiting;
}

bool Completer::has_room(const Intent& intent, const Reservations::Waiter& waiter) {
  const std::scoped_lock lock(mutex_);
  const auto found = lanes_.find({intent.resource, intent.endpoint});
  if (found == lanes_.end()) {
    return true;
  }
  const Lane& lane = found->second;
  const bool down = lane.is_down();
  const std::size_t quick = lane.intents.quick_count();
  const std::size_t slow = lane.intents.slow_beside(intent.target);
  const bool too_many_slow =
      slow >= most_slow_in_a_folder || (slow > 0 && lane.intents.slow_count() >= most_slow_in_a_lane);
  if (!too_many_slow && quick < (down ? most_in_an_outage : most_waiting)) {
    return true;
  }
  engine_.reservations.await({Signal::What::room_in_lane, intent.resource}, waiter);
  if (too_many_slow || down) {
    throw unavailable(fmt::format("{} intents cannot be completed yet", too_many_slow ? slow : quick));
  }
  return false;
}

bool Completer::idle() const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::all_of(lanes_, [](const auto& entry) {
    const Lane& lane = entry.second;
    if (!lane.has_thread()) {
      return true;
    }
    return !lane.busy && lane.next_due() > Clock::now() && !lane.intents.any_line(&Pending::postponed);
  });
}

bool Completer::is_behind() const {
  const std::scoped_lock lock(mutex_);
  const auto now = Clock::now();
  return std::ranges::any_of(lanes_, [&](const auto& entry) {
    const LaneIntents& intents = entry.second.intents;
    return intents.quick_count() > 0 || intents.any_line([&](const Pending& first) { return first.not_before <= now; });
  });
}

std::vector<Stall> Completer::stalled(Milliseconds silence) const {
  const std::scoped_lock lock(mutex_);
  std::vector<Stall> stalls;
  for (const auto& [key, lane] : lanes_) {
    if (const auto stall = lane.call.stall(silence)) {
      stalls.push_back({engine_.log.mask(stall->what), stall->since, lane.resource});
    }
  }
  return stalls;
}

void Completer::each(const std::function<void(const Pending&)>& visit) const {
  const std::scoped_lock lock(mutex_);
  for (const auto& [key, lane] : lanes_) {
    lane.intents.each(visit);
  }
}

std::size_t Completer::park(const std::function<bool(const Intent&)>& wanted, const std::string& reason) {
  const auto wanted_in = [&](Lane& lane) {
    Chosen chosen = lane.intents.all();
    std::erase_if(chosen, [&](auto one) { return one->intent.is_of_host() || !wanted(one->intent); });
    return chosen;
  };
  std::size_t parked = 0;
  std::unique_lock lock(mutex_);
  for (auto& entry : lanes_) {
    if (Lane& lane = entry.second; !wanted_in(lane).empty()) {
      ++lane.awaited;
      const bool rested =
          lane_rested_.wait_until(lock, Clock::now() + longest_wait_to_park, [&] { return !lane.busy; });
      --lane.awaited;
      lane.changed.notify_all();
      if (!rested) {
        throw unavailable(fmt::format("{} parked, but a call for {} is under way and has not ended: try again later",
                                      parked, engine_.log.mask(entry.first.second)));
      }
      Chosen chosen = wanted_in(lane);
      const Answers answers(chosen.size(), {invalid(reason)});
      record(chosen, answers);
      settle(lane, std::move(chosen), answers);
      parked += answers.size();
    }
  }
  return parked;
}

Completer::Lane& Completer::lane_of(const std::string& resource, const std::string& endpoint) {
  Lane& lane = lanes_[{resource, endpoint}];
  if (lane.resource.empty()) {
    lane.resource = resource;
  }
  return lane;
}

/// If the process may start no more threads, the intents wait in the store until `revive` gets one.
void Completer::rouse(Lane& lane) noexcept {
  if (!started_ || stopping_) {
    return;
  }
  if (std::exchange(lane.ended, false)) {
    lane.thread.join();
  }
  if (!lane.thread.joinable() && lane.has_work()) {
    if_possible([&] { lane.thread = Thread([this, &lane] { drive(lane); }); });
  }
  lane.changed.notify_all();
}

void Completer::drive(Lane& lane) noexcept {
  std::unique_lock lock(mutex_);
  for (bool goes_on = true; goes_on;) {
    if (!if_possible([&] { goes_on = take_turn(lane, lock); })) {
      lane.changed.wait_until(lock, Clock::now() + Milliseconds(20));
    }
  }
  lane.ended = true;
  lane_rested_.notify_all();
}

template <class Work>
auto Completer::without_lock(Lane& lane, std::unique_lock<std::mutex>& lock, std::string_view what,
                             Work work) noexcept {
  lane.busy = true;
  lane.call.begin(what);
  lock.unlock();
  auto result = work();
  lane.call.end();
  lock.lock();
  lane.busy = false;
  lane.last_worked = Clock::now();
  lane_rested_.notify_all();
  return result;
}

bool Completer::take_turn(Lane& lane, std::unique_lock<std::mutex>& lock) {
  lane.changed.wait(lock, [&] { return lane.awaited == 0; });
  const auto now = Clock::now();
  const bool sweep_is_due = !stopping_ && !lane.sweeps.empty() && lane.sweeps.begin()->first <= now;
  const bool may_call = lane.outage.until <= now || lane.outage.early_try;
  Chosen chosen = may_call ? choose(lane) : Chosen();
  lane.outage.early_try = false;
  if (!chosen.empty()) {
    take_intents(lane, lock, std::move(chosen));
    if (sweep_is_due && lane.sweeps.size() > most_sweeps_put_off && lane.outage.failures == 0) {
      take_sweep(lane, lock);
    }
    return true;
  }
  if (stopping_) {
    return false;
  }
  if (sweep_is_due && lane.outage.until <= now) {
    take_sweep(lane, lock);
  } else if (lane.has_work()) {
    lane.changed.wait_until(lock, lane.next_due());
  } else if (now < lane.last_worked + idle_life_of_a_lane) {
    lane.changed.wait_until(lock, lane.last_worked + idle_life_of_a_lane);
  } else {
    return false;
  }
  return true;
}

/// Slow intents are older, so they go first for as long as that gets any of them done. Then they take turns with the
/// quick ones.
Completer::Chosen Completer::choose(Lane& lane) {
  // After a crash, all the intents of the last call are repeated. Commands cannot bear that: "stop" fails if the later
  // "uninstall" has run already. So the host's own intents go one to a call.
  std::size_t most = lane.resource.starts_with('$') ? 1 : most_in_a_call;
  // A link that keeps breaking may last for a short call, and never for a long one.
  if (lane.outage.failures > 0) {
    most = std::max<std::size_t>(most_in_a_doubtful_call >> std::min(lane.outage.failures, 8), 1);
  }
  if (lane.quick_next && lane.intents.quick_count() > 0) {
    return lane.intents.quick(most);
  }
  Chosen slow = lane.intents.slow(lane.slow_failed ? std::min(most, most_in_a_doubtful_call) : most);
  return slow.empty() ? lane.intents.quick(most) : slow;
}

void Completer::take_intents(Lane& lane, std::unique_lock<std::mutex>& lock, Chosen chosen) noexcept {
  const bool slow = chosen.front()->slow;
  const Result result =
      without_lock(lane, lock, chosen.front()->intent.summary, [&] { return complete(lane.resource, chosen); });
  if (slow) {
    lane.slow_failed = std::ranges::none_of(result.answers, &Answer::is_over);
  }
  lane.quick_next = slow && lane.slow_failed;
  if (result.outage) {
    return note_outage(lane, chosen, *result.answers.front().failure);
  }
  lane.outage = {};
  settle(lane, std::move(chosen), result.answers);
}

void Completer::take_sweep(Lane& lane, std::unique_lock<std::mutex>& lock) {
  const std::string what = "sweep " + lane.sweeps.begin()->second.place.place;
  auto taken = lane.sweeps.extract(lane.sweeps.begin());
  if (!without_lock(lane, lock, what, [&] { return sweep(taken.mapped()); })) {
    taken.key() = lane.next_try(++taken.mapped().failures + 4, longest_wait_of_a_sweep);
    lane.sweeps.insert(std::move(taken));
  }
}

void Completer::settle(Lane& lane, Chosen chosen, const Answers& answers) noexcept {
  const auto now = Clock::now();
  std::size_t still_open = 0;
  for (std::size_t place = 0; place < chosen.size(); ++place) {
    Pending& pending = *chosen[place];
    const Answer& answer = answers[place];
    if (answer.is_over()) {
      if (answer.is_parked()) {
        if_possible(
            [&] { engine_.log.error(fmt::format("parked: {}: {}", pending.intent.summary, answer.failure->what())); });
        ++engine_.parked;
      }
      engine_.reservations.close_intent(pending.target);
      lane.intents.remove(chosen[place]);
      continue;
    }
    chosen[still_open++] = chosen[place];
    if (answer.failure) {
      note_failure(lane, pending, *answer.failure);
      pending.due = lane.next_try(pending.failures, engine_.max_backoff);
    } else {
      pending.postponed = true;
      pending.not_before = now + answer.postponement.value_or(Milliseconds());
      pending.failures = 0;
      pending.reason.clear();
    }
  }
  const bool some_are_over = still_open < chosen.size();
  const std::size_t quick_before = lane.intents.quick_count();
  chosen.resize(still_open);
  lane.intents.delay(chosen);
  if (lane.intents.empty()) {
    lane.outage = {};
  }
  if (some_are_over) {
    ++engine_.progress;
  }
  // An intent that has become slow has left room for a quick one, just as one that is over has.
  if (some_are_over || lane.intents.quick_count() < quick_before) {
    insist([&] { engine_.reservations.signal({Signal::What::room_in_lane, lane.resource}); });
  }
}

void Completer::note_outage(Lane& lane, const Chosen& chosen, const Error& error) noexcept {
  for (const auto place : chosen) {
    note_failure(lane, *place, error);
  }
  if (lane.outage.until > Clock::now()) {
    return;  // This was the early try, and the back-off runs on.
  }
  const int failures = lane.outage.failures + 1;
  lane.outage = {.failures = failures, .until = Clock::now() + backoff(failures, engine_.max_backoff)};
  // Workers that wait for room wait in silence, and must now learn that the endpoint is down.
  if (failures == 1) {
    insist([&] { engine_.reservations.signal({Signal::What::room_in_lane, lane.resource}); });
  }
}

/// A lane logs only a few failures in each period, and only those with a new reason. `sluice intent list` shows all.
void Completer::note_failure(Lane& lane, Pending& pending, const Error& error) noexcept {
  ++pending.failures;
  pending.postponed = false;
  if_possible([&] {
    if (std::exchange(pending.reason, engine_.log.mask(error.what())) == pending.reason) {
      return;
    }
    if (const auto now = Clock::now(); now >= lane.log_period_ends) {
      lane.log_period_ends = now + log_period;
      lane.logged.clear();
    }
    if (lane.logged.size() < most_lines_in_a_period && lane.logged.insert(pending.reason).second) {
      engine_.log.warn(fmt::format("pending: {}: {}", pending.intent.summary, pending.reason));
    }
  });
}

}  // namespace sluice::core
