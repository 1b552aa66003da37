#include "work/doubts.hpp"

#include <fmt/format.h>

#include "base/crash_point.hpp"
#include "work/batch.hpp"

namespace sluice::core {
namespace {

std::string settled_signal(const std::string& source) { return "#settled " + source; }

/// One that holds nothing but state took no input. Whatever could overtake it needs that state, and so waits anyway.
bool holds_up_source(const Undecided& batch) {
  return batch.keys.empty() ||
         !std::ranges::all_of(batch.keys, [](const std::string& key) { return key.starts_with(state_key("")); });
}

}  // namespace

void Doubts::recover() {
  for (Undecided& batch : engine_.store.read(undecided_batches)) {
    const Effects effects = Effects::decode(batch.effects);
    for (const auto& [queue, level] : effects.room) {
      engine_.reservations.promise_room(queue, level);
    }
    for (const Put& put : effects.puts) {
      engine_.last_arrival = std::max(engine_.last_arrival.load(), put.message.arrival());
    }
    add(std::move(batch));
  }
}

void Doubts::add(Undecided batch) {
  engine_.reservations.hand_over(batch.keys, this);
  // The row of the batch is the durable record, so this intent needs none.
  const Intent question{.resource = std::string(resource_name),
                        .format = 1,
                        .endpoint = batch.endpoint,
                        .target = fmt::format("#doubt {}", batch.id),
                        .summary = fmt::format("settle doubt {}, whether {} committed", batch.id, batch.endpoint),
                        .data = std::to_string(batch.id)};
  const auto shared = std::make_shared<const Undecided>(std::move(batch));
  {
    const std::scoped_lock lock(mutex_);
    open_.emplace(shared->id, shared);
  }
  engine_.completer.add({question});
}

void Doubts::resolve(std::int64_t id) {
  if (const auto batch = find(id)) {
    const auto resource = engine_.plan.get()->catalog.resources.find(batch->resource);
    if (!resource || resource->table.resolve == nullptr) {
      throw unavailable(fmt::format("no active plugin provides the resource \"{}\"", batch->resource));
    }
    const bool committed = has_committed(resource, batch->ticket);
    crash_point("resolved");
    settle(id, committed);
  }
}

bool Doubts::settle(std::int64_t id, bool committed) {
  const std::scoped_lock settling(settling_);
  const auto batch = find(id);
  if (!batch) {
    return false;
  }
  Batch(engine_, nullptr).resume(*batch, committed);
  {
    const std::scoped_lock lock(mutex_);
    open_.erase(id);
  }
  engine_.reservations.signal(settled_signal(batch->source));
  engine_.completer.retry_now();
  return true;
}

void Doubts::check_source(const std::string& source, const Reservations::Waiter& waiter) {
  const std::scoped_lock lock(mutex_);
  for (const auto& [id, batch] : open_) {
    if (batch->source == source && holds_up_source(*batch)) {
      engine_.reservations.await(settled_signal(source), waiter, true);
      throw unavailable(
          fmt::format("input waits until it is known whether {} committed; see `sluice doubt list`", batch->endpoint));
    }
  }
}

std::vector<std::shared_ptr<const Undecided>> Doubts::all() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::shared_ptr<const Undecided>> batches;
  std::ranges::transform(open_, std::back_inserter(batches), [](const auto& entry) { return entry.second; });
  return batches;
}

std::shared_ptr<const Undecided> Doubts::find(std::int64_t id) const {
  const std::scoped_lock lock(mutex_);
  const auto found = open_.find(id);
  return found != open_.end() ? found->second : nullptr;
}

}  // namespace sluice::core
