// A batch that writes to an outside database. That database's commit is then the decision.
#include <fmt/format.h>

#include "base/crash_point.hpp"
#include "work/batch.hpp"

namespace sluice::core {

bool has_committed(const Pinned<Resource>& resource, std::string_view ticket) {
  const Blame blame(resource.pin->plugin, resource->name);
  bool committed = false;
  abi::call(resource->table.resolve, resource->table.self, abi::str(ticket), &committed);
  return committed;
}

bool Batch::enlist(const Pinned<Resource>& resource, std::string_view endpoint, std::string_view source) {
  const sluice_resource& table = resource->table;
  if (table.ticket == nullptr || table.commit == nullptr || table.resolve == nullptr) {
    throw failed("the resource " + in_quotes(resource->name) + " needs `ticket`, `commit` and `resolve`");
  }
  if (!outside_) {
    outside_ = {resource, join(resource), std::string(endpoint), std::string(source)};
  } else if (outside_->resource.item != resource.item || outside_->endpoint != endpoint) {
    if (outside_->last_run == runs_) {
      throw invalid(
          fmt::format("a run can write to one database, and this one has written to {}; pass the data on "
                      "through a queue to reach {}",
                      outside_->endpoint, endpoint));
    }
    close();
    alarm_->ring();
    return false;
  }
  outside_->last_run = runs_;
  return true;
}

void Batch::decide_outside() {
  const Outside& outside = *outside_;
  const auto call = [&](auto function, auto... arguments) {
    const Blame blame(outside.resource.pin->plugin, outside.resource->name);
    abi::call(function, outside.transaction, arguments...);
  };
  Undecided batch{0, wall_time(), outside.source, outside.resource->name, engine_.log.mask(outside.endpoint)};
  call(outside.resource->table.ticket, abi::into(batch.ticket));
  if (batch.ticket.empty()) {
    call(outside.resource->table.commit);
    crash_point("committed outside");
    return decide(0);
  }
  batch.keys = reserved_;
  batch.effects = effects_.encode();
  batch.effects_format = Store::format;
  batch.ticket_format = outside.resource->table.format;
  try {
    engine_.store.write([&](Database& database) { batch.id = add_undecided(database, batch); });
  } catch (const InDoubt&) {
    enter(Phase::in_doubt);
    throw;
  }
  crash_point("recorded");

  std::exception_ptr refusal;
  try {
    refusal = commit_outside(batch.ticket);
    crash_point("committed outside");
    if (refusal) {
      engine_.store.write([&](Database& database) { remove_undecided(database, batch.id); });
    } else {
      decide(batch.id);
    }
  } catch (...) {
    leave_in_doubt(batch);
    throw;
  }
  if (refusal) {
    std::rethrow_exception(refusal);
  }
}

std::exception_ptr Batch::commit_outside(const std::string& ticket) {
  const Outside& outside = *outside_;
  try {
    const Blame blame(outside.resource.pin->plugin, outside.resource->name);
    abi::call(outside.resource->table.commit, outside.transaction);
  } catch (const Error&) {
    // It may be that only the answer was lost.
    if (!has_committed(outside.resource, ticket)) {
      return std::current_exception();
    }
  }
  return nullptr;
}

void Batch::leave_in_doubt(const Undecided& batch) noexcept {
  if (phase_ != Phase::in_doubt) {
    enter(Phase::in_doubt);
  }
  keep_files();
  effects_ = {};
  reserved_.clear();
  // A resource forgets old tickets when the host says that nothing is in doubt. So the doubt is listed before the
  // resource's transaction ends.
  engine_.doubts.add(batch);
  end();
}

void Batch::resume(const Undecided& batch, bool committed) {
  std::vector<Key> keys = batch.keys;
  effects_ = Effects::decode(batch.effects, batch.effects_format);
  enter(Phase::prepared);
  try {
    if (committed) {
      for (SpilledPuts& lot : effects_.spilled) {
        lot.file = BodyFile::stored(engine_.bodies, lot.file_name);
      }
      decide(batch.id);
    } else {
      engine_.store.write([&](Database& database) { remove_undecided(database, batch.id); });
    }
  } catch (...) {
    // The doubt goes on, so the room that it has been promised in queues must not be given back with this batch.
    effects_ = {};
    throw;
  }
  reserved_ = std::move(keys);
  if (committed) {
    publish();
  }
}

}  // namespace sluice::core
