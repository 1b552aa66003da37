#include "work/doubts.hpp"

#include <fmt/format.h>

#include "base/crash_point.hpp"
#include "base/shortage.hpp"
#include "work/batch.hpp"

namespace sluice::core {
namespace {

/// A source waits for its batch in doubt, so that later input does not overtake it. But a batch that holds only keys of
/// the state has claimed no input. Whatever could overtake it needs those keys, and so waits anyway.
bool holds_up_source(const Undecided& batch) {
  return batch.keys.empty() || !std::ranges::all_of(batch.keys, &Key::is_state);
}

}  // namespace

bool can_resolve(const Resource& resource, const Undecided& batch) {
  const sluice_resource& table = resource.table;
  return table.resolve != nullptr && (batch.ticket_format == 0 || (batch.ticket_format >= table.oldest_format &&
                                                                   batch.ticket_format <= table.format));
}

void Doubts::recover() {
  for (const Undecided& batch : engine_.store.read(undecided_batches)) {
    const Effects effects = Effects::decode(batch.effects, batch.effects_format);
    for (const auto& [queue, level] : effects.room) {
      engine_.reservations.promise_room(queue, level);
    }
    for (const Put& put : effects.puts) {
      engine_.last_arrival = std::max(engine_.last_arrival.load(), put.message.arrival());
    }
    for (const SpilledPuts& lot : effects.spilled) {
      engine_.last_arrival = std::max(engine_.last_arrival.load(), lot.last_arrival);
    }
    for (const Delivery& delivery : effects.deliveries) {
      engine_.last_arrival = std::max(engine_.last_arrival.load(), delivery.turn);
    }
    add(batch);
  }
}

void Doubts::add(const Undecided& batch) noexcept {
  std::vector<Intent> questions;
  insist([&] {
    engine_.reservations.hand_over(batch.keys, this);
    // The row of the batch is the durable record, so this intent needs none.
    questions = {{.resource = std::string(resource_name),
                  .format = 1,
                  .endpoint = batch.endpoint,
                  .target = fmt::format("#doubt {}", batch.id),
                  .summary = fmt::format("settle doubt {}, whether {} committed", batch.id, batch.endpoint),
                  .data = std::to_string(batch.id)}};
    const auto shared = std::make_shared<const Undecided>(batch);
    const std::scoped_lock lock(mutex_);
    open_.emplace(batch.id, shared);
  });
  engine_.completer.add(std::move(questions));
}

void Doubts::resolve(std::int64_t id) {
  if (const auto batch = find(id)) {
    const auto resource = engine_.plan.get()->catalog.resources.find(batch->resource);
    if (!resource || resource->table.resolve == nullptr) {
      throw unavailable(fmt::format("no active plugin provides the resource \"{}\"", batch->resource));
    }
    if (!can_resolve(*resource.item, *batch)) {
      throw unavailable(
          fmt::format("this version of the plugin cannot read tickets of format {}", batch->ticket_format));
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
  insist([&] { engine_.reservations.signal({Signal::What::doubt_settled, batch->source}); });
  engine_.completer.retry_now();
  return true;
}

void Doubts::check_source(const std::string& source, const Reservations::Waiter& waiter) {
  const std::scoped_lock lock(mutex_);
  for (const auto& [id, batch] : open_) {
    if (batch->source == source && holds_up_source(*batch)) {
      engine_.reservations.await({Signal::What::doubt_settled, source}, waiter);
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
