// What a plugin has asked to see beyond its own settings, state and queues, and what it needs of the machine.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "config/rights.hpp"

namespace sluice::core {

struct Offer;

struct PluginNeeds {
  bool other_settings = false;
  bool secrets = false;
  std::vector<std::string> storage{};  ///< Each NAME stands for the keys "NAME/..." and the queues "$NAME/...".
  std::vector<Right> rights{};         ///< None if it has not said what it needs of the machine.
};

/// The providers of the services that a plugin holds at this moment. Safe to use from any thread.
class HeldServices {
 public:
  using Provider = std::shared_ptr<const Offer>;

  /// `provider` must stay where it is until it is removed.
  void add(const Provider* provider) {
    const std::scoped_lock lock(mutex_);
    providers_.push_back(provider);
  }

  void remove(const Provider* provider) {
    const std::scoped_lock lock(mutex_);
    std::erase(providers_, provider);
  }

  std::vector<Provider> providers() const {
    const std::scoped_lock lock(mutex_);
    std::vector<Provider> copies;
    copies.reserve(providers_.size());
    for (const Provider* provider : providers_) {
      copies.push_back(*provider);
    }
    return copies;
  }

 private:
  mutable std::mutex mutex_;  // Guards providers_.
  std::vector<const Provider*> providers_;
};

}  // namespace sluice::core
