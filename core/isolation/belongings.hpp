// What one process of a plugin holds in the host. The process cannot give it back when it crashes, so the host does.
#pragma once

#include <map>
#include <mutex>

#include "wire/own_tables.hpp"

namespace sluice::core {

class Life;

/// Safe to use from any thread.
class Belongings {
 public:
  explicit Belongings(Life& life) : life_(life) {}

  std::uint64_t subscribe(sluice_str topics, sluice_str filter, wire::Hook handler);
  void unsubscribe(std::uint64_t id);
  std::uint64_t add_task(sluice_str name, std::int64_t interval, wire::Hook run);
  void remove_task(std::uint64_t id);
  std::uint32_t acquire(sluice_str service, wire::ServiceShape& shape);
  void release(std::uint32_t lease);
  /// The service's table, which keeps its provider loaded. Null unless there is such a lease, of that `table_sort`.
  std::shared_ptr<const void> leased(std::uint32_t lease, std::uint16_t sort) const;
  /// The process has ended. Nothing can be added afterwards.
  void give_back_all() noexcept;

 private:
  struct Callback;
  using Callbacks = std::map<std::uint64_t, std::shared_ptr<Callback>>;

  struct Lease {
    std::uint16_t sort;
    std::shared_ptr<const void> table;
  };

  std::shared_ptr<Callback> take_out(Callbacks& callbacks, std::uint64_t id);
  void require_open() const;

  Life& life_;
  mutable std::mutex mutex_;  // Guards all below.
  bool is_closed_ = false;
  Callbacks subscriptions_;
  Callbacks tasks_;
  std::map<std::uint32_t, Lease> leases_;
  std::uint32_t last_lease_ = 0;
};

}  // namespace sluice::core
