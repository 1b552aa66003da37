#include "isolation/lent_sources.hpp"

#include <algorithm>
#include <mutex>

namespace sluice::core {

std::uint64_t LentSources::add(sluice_source& source) {
  const std::scoped_lock lock(mutex_);
  sources_[++last_id_] = &source;
  return last_id_;
}

void LentSources::remove(std::uint64_t id) noexcept {
  const std::scoped_lock lock(mutex_);
  sources_.erase(id);
}

std::uint64_t LentSources::id_of(const sluice_source& source) const {
  const std::shared_lock lock(mutex_);
  const auto found = std::ranges::find_if(sources_, [&](const auto& one) { return one.second == &source; });
  return found != sources_.end() ? found->first : 0;
}

std::shared_ptr<sluice_source> LentSources::find(std::uint64_t id) const {
  const auto lock = std::make_shared<std::shared_lock<std::shared_mutex>>(mutex_);
  const auto found = sources_.find(id);
  return found != sources_.end() ? std::shared_ptr<sluice_source>(lock, found->second) : nullptr;
}

void LentSources::wake_all() const noexcept {
  const std::shared_lock lock(mutex_);
  for (const auto& [id, source] : sources_) {
    source->api->wake(source, 0, false);
  }
}

}  // namespace sluice::core
