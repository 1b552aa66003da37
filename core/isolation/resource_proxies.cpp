// The resources of an isolated plugin. What a resource must do if its process ends is what it must do if the host
// crashes: its intents are repeated, its staged files are swept, and its outside commit is resolved.
#include "base/shortage.hpp"
#include "isolation/isolated_plugin.hpp"

namespace sluice::core {
namespace {

using Table = sluice_resource;

template <auto member>
bool has(const FarResource& resource) {
  return wire::is_present<member>(resource.functions, wire::ResourceFunctions());
}

template <auto member, class... Arguments>
void call_resource(const FarResource& resource, HostLine& line, Arguments... arguments) {
  abi::call(wire::Far<member>::call, std::ref(line), resource.number, arguments...);
}

/// For the batch's thread.
struct FarTransaction {
  const FarResource& resource;
  std::shared_ptr<Life> life{};
  void* object = nullptr;
  bool is_in_run = false;
  bool has_kept = false;

  void begin_in(HostLine& line) {
    call_resource<&Table::begin>(resource, line, &object);
    life = line.life.shared_from_this();
  }

  /// Its process has ended, but has taken nothing with it that the batch needs.
  bool is_void() const { return life->has_ended() && !is_in_run && !has_kept; }

  /// If its process has ended and it is needed, this is unavailable, and the batch is run again.
  template <auto member, class... Arguments>
  void call(Arguments... arguments) {
    if (is_void()) {
      return;
    }
    const Visit visit(life, Patience::while_heard);
    if (has<member>(resource)) {
      call_resource<member>(resource, visit.line(), object, arguments...);
    }
  }
};

FarTransaction& transaction_of(void* handle) { return *static_cast<FarTransaction*>(handle); }

sluice_status begin(void* self, void** handle, sluice_error* error) {
  return abi::guard(error, [&] {
    const auto& resource = *static_cast<FarResource*>(self);
    auto transaction = std::make_unique<FarTransaction>(FarTransaction{resource});
    transaction->begin_in(Visit(resource.plugin.life(), Patience::while_heard).line());
    *handle = transaction.release();
  });
}

sluice_status end_run(void* handle, bool keep, sluice_error* error) {
  return abi::guard(error, [&] {
    FarTransaction& transaction = transaction_of(handle);
    transaction.is_in_run = false;
    transaction.has_kept |= keep;
    try {
      transaction.call<&Table::end_run>(keep);
    } catch (const Error&) {
      // The sweep undoes what a failed run has staged. Its batch must go on, so that the failure is recorded.
      if (!transaction.is_void()) {
        throw;
      }
    }
  });
}

void end(void* handle, sluice_decision decision) {
  const std::unique_ptr<FarTransaction> transaction(&transaction_of(handle));
  if (has<&Table::end>(transaction->resource)) {
    if_possible([&] {
      wire::Far<&Table::end>::call(Visit(transaction->life, Patience::while_heard).line(), transaction->resource.number,
                                   transaction->object, decision);
    });
  }
}

template <auto member, class... Arguments>
sluice_status on_transaction(void* handle, sluice_error* error, Arguments... arguments) {
  return abi::guard(error, [&] { transaction_of(handle).call<member>(arguments...); });
}

/// A Try asks for this after a step has crashed the process. The run cannot go on, and to have it wait would have it
/// crash again for ever.
sluice_status undo_to(void* handle, std::uint64_t mark, sluice_error* error) {
  const sluice_status status = on_transaction<&Table::undo_to>(handle, error, mark);
  return status != SLUICE_OK && transaction_of(handle).life->has_ended() ? SLUICE_FAILED : status;
}

template <auto member, class... Arguments>
sluice_status on_resource(void* self, sluice_error* error, Arguments... arguments) {
  return abi::guard(error, [&] {
    const auto& resource = *static_cast<FarResource*>(self);
    call_resource<member>(resource, Visit(resource.plugin.life(), Patience::while_heard).line(), arguments...);
  });
}

void tidy(void* self, const sluice_intents* intents) {
  const auto& resource = *static_cast<FarResource*>(self);
  if_possible([&] {
    wire::Far<&Table::tidy>::call(Visit(resource.plugin.life(), Patience::while_heard).line(), resource.number,
                                  intents);
  });
}

void add_transactions(const FarResource& far, Table& table) {
  table.begin = begin;
  table.end_run = end_run;
  table.prepare = [](void* handle, sluice_error* error) { return on_transaction<&Table::prepare>(handle, error); };
  table.end = end;
  // A resource without `end_run` has nothing to undo, so it is no obstacle to a savepoint.
  if ((has<&Table::mark>(far) && has<&Table::undo_to>(far)) || !has<&Table::end_run>(far)) {
    table.mark = [](void* handle, std::uint64_t* mark, sluice_error* error) {
      return on_transaction<&Table::mark>(handle, error, mark);
    };
    table.undo_to = undo_to;
    table.release = [](void* handle, std::uint64_t mark, sluice_error* error) {
      return on_transaction<&Table::release>(handle, error, mark);
    };
  }
}

void add_outside_commit(Table& table) {
  table.ticket = [](void* handle, sluice_sink ticket, sluice_error* error) {
    return on_transaction<&Table::ticket>(handle, error, ticket);
  };
  table.commit = [](void* handle, sluice_error* error) { return on_transaction<&Table::commit>(handle, error); };
  table.resolve = [](void* self, sluice_str ticket, bool* committed, sluice_error* error) {
    return on_resource<&Table::resolve>(self, error, ticket, committed);
  };
}

}  // namespace

sluice_resource far_resource(FarResource& far) {
  Table table{};
  table.size = sizeof table;
  table.self = &far;
  if (has<&Table::begin>(far)) {
    add_transactions(far, table);
  }
  if (has<&Table::ticket>(far) && has<&Table::commit>(far) && has<&Table::resolve>(far)) {
    add_outside_commit(table);
  }
  if (has<&Table::complete>(far)) {
    table.complete = [](void* self, const sluice_intents* intents, sluice_error* error) {
      return on_resource<&Table::complete>(self, error, intents);
    };
  }
  table.tidy = has<&Table::tidy>(far) ? tidy : nullptr;
  if (has<&Table::sweep>(far)) {
    table.sweep = [](void* self, const sluice_sweep* sweep, sluice_error* error) {
      return on_resource<&Table::sweep>(self, error, sweep);
    };
  }
  return table;
}

std::optional<void*> unwrap_transaction(void* handle, HostLine& line) {
  FarTransaction& transaction = transaction_of(handle);
  if (transaction.life.get() != &line.life) {
    if (transaction.is_in_run || transaction.has_kept) {
      return std::nullopt;
    }
    transaction.begin_in(line);
  }
  transaction.is_in_run = true;
  return transaction.object;
}

}  // namespace sluice::core
