#include "work/engine.hpp"

#include <fmt/format.h>

#include "work/staged_command.hpp"
#include "work/statistics.hpp"
#include "work/transaction.hpp"

namespace sluice::core {
namespace {

sluice_status resolve_doubts(void* engine, const sluice_intents* intents, sluice_error* error) {
  return abi::guard(error, [&] {
    for (const sluice_intent* intent : std::span(intents->items, intents->count)) {
      static_cast<Engine*>(engine)->doubts.resolve(to_number(abi::view(intent->data)).value());
    }
  });
}

Resource own_resource(Engine& engine, std::string_view name, std::uint32_t format,
                      decltype(sluice_resource::complete) complete) {
  sluice_resource table{};
  table.format = format;
  table.oldest_format = 1;
  table.self = &engine;
  table.complete = complete;
  return {std::string(name), table};
}

/// A store in memory commits no large body, but a trace still needs a place for one while it runs.
std::filesystem::path folder_of_bodies(const Store& store) {
  std::error_code none;
  return store.folder().empty() ? std::filesystem::temp_directory_path(none) : store.folder() / "bodies";
}

/// A run that hangs may never free its keys, so nobody waits for one that shows no progress.
void refuse_if_stuck(const Engine& engine, const Key& key) {
  const auto now = Clock::now();
  const auto holder = engine.watches.underway_in(engine.reservations.holder_of(key));
  if (holder && now - holder->last_sign > std::chrono::seconds(5)) {
    throw unavailable(engine.log.mask(
        fmt::format("it is in use by a run of {} that makes no progress: {}", holder->source, holder->text(now))));
  }
}

}  // namespace

Engine::Engine(Log& host_log, Store& host_store)
    : log(host_log),
      store(host_store),
      bodies(folder_of_bodies(store)),
      attempts(store),
      events(log),
      statistics(std::make_shared<Statistics>()),
      last_arrival(std::max(store.read(core::last_arrival), store.read(last_turn))),
      max_backoff(HostSettings{}.max_backoff),
      command_resource(own_resource(*this, command_resource_name, StagedCommand::format, carry_out_commands)),
      doubt_resource(own_resource(*this, Doubts::resource_name, 1, resolve_doubts)),
      doubts(*this),
      completer(*this) {
  doubts.recover();
}

void Engine::transact(std::string_view name, const std::function<void(Transaction&)>& work) {
  const auto alarm = std::make_shared<Alarm>();
  const auto deadline = Clock::now() + std::chrono::seconds(30);
  while (true) {
    {
      Batch batch(*this, alarm);
      Transaction transaction(batch, name);
      try {
        work(transaction);
        transaction.keep();
        return batch.commit();
      } catch (...) {
        if (!transaction.gave_way() || Clock::now() > deadline || stopping) {
          throw;
        }
        refuse_if_stuck(*this, transaction.refused_key());
      }
    }
    alarm->wait(Clock::now() + std::chrono::seconds(1));
  }
}

void Engine::announce(Event event) {
  EventAdmin::Handler store_trigger;
  if (const auto now = plan.get(); !now->route(event.topic).flows.empty() || now->config->listens_to(event.topic)) {
    store_trigger = [this](const Event& posted) {
      transact("event", [&](Transaction& transaction) { transaction.trigger(posted); });
    };
  }
  events.post(std::move(event), std::move(store_trigger));
}

}  // namespace sluice::core
