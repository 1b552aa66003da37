// An adapter that acknowledges its input in a hook can do so only from the process that has offered it. If that process
// ends first, the source offers the input again. So a batch that has taken such input commits only while the process
// lives, and the process is not replaced until the hooks have been called.
#pragma once

#include "isolation/life.hpp"
#include "registry/catalog.hpp"

namespace sluice::core {

/// Stands for all the hooks that a life has given to the current batch of this thread. Each holds a share of it.
class BatchHooks {
 public:
  explicit BatchHooks(std::shared_ptr<Life> life) : life_(std::move(life)) {}
  BatchHooks(const BatchHooks&) = delete;
  BatchHooks& operator=(const BatchHooks&) = delete;
  ~BatchHooks();

  static std::shared_ptr<BatchHooks> share(Life& life);
  static bool are_waiting();
  /// The run takes its input, so its batch depends on the hooks, if there are any.
  static void rely_on(Run& run);

  const std::shared_ptr<Life>& life() const { return life_; }

 private:
  static const Resource& witness();

  const std::shared_ptr<Life> life_;
  bool is_holding_ = false;
};

}  // namespace sluice::core
