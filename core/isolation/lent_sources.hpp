#pragma once

#include <sluice/abi/adapter.h>

#include <map>
#include <memory>
#include <shared_mutex>

namespace sluice::core {

/// The sources of an isolated plugin's adapters. Any of its threads may call one, by its id, until it is removed.
/// Safe to use from any thread.
class LentSources {
 public:
  std::uint64_t add(sluice_source& source);
  /// Returns once no call on it is under way.
  void remove(std::uint64_t id) noexcept;
  std::uint64_t id_of(const sluice_source& source) const;
  /// It cannot be removed while this is held. Null if there is none.
  std::shared_ptr<sluice_source> find(std::uint64_t id) const;
  /// Has each adapter polled, so that it starts in a new process.
  void wake_all() const noexcept;

 private:
  mutable std::shared_mutex mutex_;  // Guards all below.
  std::map<std::uint64_t, sluice_source*> sources_;
  std::uint64_t last_id_ = 0;
};

}  // namespace sluice::core
