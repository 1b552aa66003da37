#include "isolation/batch_hooks.hpp"

#include "isolation/isolated_plugin.hpp"
#include "work/run.hpp"

namespace sluice::core {
namespace {

thread_local std::weak_ptr<BatchHooks> hooks_of_thread;

}  // namespace

BatchHooks::~BatchHooks() {
  if (is_holding_) {
    life_->let_go();
  }
}

std::shared_ptr<BatchHooks> BatchHooks::share(Life& life) {
  auto hooks = hooks_of_thread.lock();
  if (!hooks || hooks->life_.get() != &life) {
    hooks_of_thread = hooks = std::make_shared<BatchHooks>(life.shared_from_this());
  }
  return hooks;
}

bool BatchHooks::are_waiting() { return !hooks_of_thread.expired(); }

/// A resource that stages nothing, and only has a say in the commit. The hooks outlast their batch.
const Resource& BatchHooks::witness() {
  static const Resource resource = [] {
    Resource made;
    made.name = "the adapter's hooks";
    made.table.begin = [](void*, void** transaction, sluice_error*) -> sluice_status {
      *transaction = hooks_of_thread.lock().get();
      return SLUICE_OK;
    };
    made.table.prepare = [](void* transaction, sluice_error* error) {
      return abi::guard(error, [&] {
        auto& hooks = *static_cast<BatchHooks*>(transaction);
        hooks.is_holding_ = hooks.life_->hold();
        if (!hooks.is_holding_) {
          throw unavailable("the process of plugin " + hooks.life_->plugin.name() +
                            " ends before it can acknowledge its input");
        }
      });
    };
    return made;
  }();
  return resource;
}

void BatchHooks::rely_on(Run& run) {
  if (are_waiting()) {
    // An adapter's plugin is not unloaded during a batch, so this pin need not own it.
    run.transaction.batch().join({Pin(Pin(), run.caller), &witness()});
  }
}

}  // namespace sluice::core
