#include "isolation/belongings.hpp"

#include <fmt/format.h>

#include "base/shortage.hpp"
#include "isolation/isolated_plugin.hpp"
#include "isolation/service_guards.hpp"
#include "wire/services.hpp"

namespace sluice::core {
namespace {

/// Of each sort. A plugin that leaks them must not use up the host's threads or memory.
constexpr std::size_t most_belongings = 1000;

void require_room(std::size_t count, std::string_view sort) {
  if (count >= most_belongings) {
    throw failed(fmt::format("an isolated plugin can have at most {} {}", most_belongings, sort));
  }
}

}  // namespace

/// The life outlasts it, since `give_back_all` waits for a call that is under way.
struct Belongings::Callback {
  Life& life;
  wire::Hook hook;

  /// The one that this thread is in, if any.
  static inline thread_local const Callback* running = nullptr;

  template <auto member, class... Arguments>
  sluice_status call(Patience patience, sluice_error* error, Arguments... arguments) const {
    const Callback* const outer = std::exchange(running, this);
    const sluice_status status = abi::guard(error, [&] {
      const Visit visit(life.shared_from_this(), patience);
      wire::ask<member>(visit.line(), hook, arguments...);
    });
    running = outer;
    return status;
  }
};

void Belongings::require_open() const {
  if (is_closed_) {
    throw unavailable("the plugin's process has ended");
  }
}

std::shared_ptr<Belongings::Callback> Belongings::take_out(Callbacks& callbacks, std::uint64_t id) {
  const std::scoped_lock lock(mutex_);
  const auto found = callbacks.find(id);
  if (found == callbacks.end()) {
    return nullptr;
  }
  // The host would wait for the very call from which this has come.
  if (found->second.get() == Callback::running) {
    throw failed("removed a task or a subscription from inside it");
  }
  return callbacks.extract(found).mapped();
}

std::uint64_t Belongings::subscribe(sluice_str topics, sluice_str filter, wire::Hook handler) {
  const auto handle = [](void* self, sluice_str topic, sluice_headers properties, sluice_error* error) {
    return static_cast<Callback*>(self)->call<&wire::ChildCalls::handle_event>(Patience::while_heard, error, topic,
                                                                               properties);
  };
  const std::scoped_lock lock(mutex_);
  require_open();
  require_room(subscriptions_.size(), "subscriptions");
  const auto callback = std::make_shared<Callback>(Callback{life_, handler});
  sluice_host* const host = life_.plugin.host();
  std::uint64_t id = 0;
  abi::call(host->api->subscribe, host, topics, filter, sluice_event_handler{callback.get(), handle}, &id);
  insist([&] { subscriptions_[id] = callback; });
  return id;
}

void Belongings::unsubscribe(std::uint64_t id) {
  if (const auto callback = take_out(subscriptions_, id)) {
    life_.plugin.host()->api->unsubscribe(life_.plugin.host(), id);
  }
}

std::uint64_t Belongings::add_task(sluice_str name, std::int64_t interval, wire::Hook run) {
  const auto run_far = [](void* self, sluice_error* error) {
    return static_cast<Callback*>(self)->call<&wire::ChildCalls::run_task>(Patience::endless, error);
  };
  const std::scoped_lock lock(mutex_);
  require_open();
  require_room(tasks_.size(), "tasks");
  const auto callback = std::make_shared<Callback>(Callback{life_, run});
  const sluice_task task{sizeof task, name, interval, callback.get(), run.function != nullptr ? +run_far : nullptr};
  std::uint64_t id = 0;
  abi::call(life_.plugin.extension<sluice_tasks_api>(SLUICE_TASKS).add, life_.plugin.host(), &task, &id);
  insist([&] { tasks_[id] = callback; });
  return id;
}

void Belongings::remove_task(std::uint64_t id) {
  if (const auto callback = take_out(tasks_, id)) {
    life_.plugin.extension<sluice_tasks_api>(SLUICE_TASKS).remove(life_.plugin.host(), id);
  }
}

std::uint32_t Belongings::acquire(sluice_str service, wire::ServiceShape& shape) {
  sluice_host* const host = life_.plugin.host();
  sluice_lease lease{};
  abi::call(host->api->acquire, host, service, &lease);
  const std::shared_ptr<const void> table(lease.service,
                                          [host, lease](const void*) { host->api->release(host, lease); });
  const auto sort = wire::sort_of_service(abi::view(service));
  if (!sort) {
    throw unavailable(fmt::format("an isolated plugin cannot use the service \"{}\"; see `sluice plugin unisolate`",
                                  abi::view(service)));
  }
  shape = wire::shape_of_service(abi::view(service), lease.service);
  const auto guarded = guard_service(abi::view(service), table, life_.confinement());
  const std::scoped_lock lock(mutex_);
  require_open();
  require_room(leases_.size(), "services in use");
  leases_[++last_lease_] = {*sort, guarded};
  return last_lease_;
}

void Belongings::release(std::uint32_t lease) {
  const std::scoped_lock lock(mutex_);
  leases_.erase(lease);
}

std::shared_ptr<const void> Belongings::leased(std::uint32_t lease, std::uint16_t sort) const {
  const std::scoped_lock lock(mutex_);
  const auto found = leases_.find(lease);
  return found != leases_.end() && found->second.sort == sort ? found->second.table : nullptr;
}

void Belongings::give_back_all() noexcept {
  std::unique_lock lock(mutex_);
  is_closed_ = true;
  const Callbacks subscriptions = std::exchange(subscriptions_, {});
  const Callbacks tasks = std::exchange(tasks_, {});
  leases_.clear();
  lock.unlock();
  sluice_host* const host = life_.plugin.host();
  for (const auto& [id, callback] : subscriptions) {
    host->api->unsubscribe(host, id);
  }
  for (const auto& [id, callback] : tasks) {
    life_.plugin.extension<sluice_tasks_api>(SLUICE_TASKS).remove(host, id);
  }
}

}  // namespace sluice::core
