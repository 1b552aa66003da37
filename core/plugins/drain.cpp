#include "plugins/drain.hpp"

#include <fmt/format.h>

#include "base/shortage.hpp"

namespace sluice::core {

std::string Straggler::text() const {
  return in_use ? fmt::format("plugin {} {} has not drained: it is still in use, and will be unloaded when it is not",
                              plugin, version)
                : fmt::format(
                      "plugin {} {} is stopped, but will not unmap until the host restarts; "
                      "`sluice plugin verify` says why",
                      plugin, version);
}

void Drain::retire(std::unique_ptr<LoadedPlugin> loaded, Clock::time_point deadline) {
  if (loaded->drain(deadline)) {
    return unload(std::move(loaded));
  }
  keep(std::move(loaded));
}

void Drain::keep(std::unique_ptr<LoadedPlugin> loaded) noexcept {
  const std::scoped_lock lock(mutex_);
  if (loaded) {
    insist([&] { in_use_.push_back(std::move(loaded)); });
  }
}

void Drain::reap() {
  std::vector<std::unique_ptr<LoadedPlugin>> free;
  {
    const std::scoped_lock lock(mutex_);
    for (auto& loaded : in_use_) {
      if (loaded->drain({})) {
        insist([&] { free.push_back(std::move(loaded)); });
      }
    }
    in_use_.remove(nullptr);
  }
  for (auto& loaded : free) {
    unload(std::move(loaded));
  }
}

void Drain::unload(std::unique_ptr<LoadedPlugin> loaded) {
  Straggler gone{loaded->offer().plugin, loaded->offer().version, loaded->path()};
  const bool was_isolated = loaded->offer().is_isolated;
  loaded.reset();
  if (was_isolated) {
    return;
  }
  forgive(gone.path);
  if (is_mapped(gone.path)) {
    const std::scoped_lock lock(mutex_);
    still_mapped_.push_back(std::move(gone));
  }
}

std::vector<Straggler> Drain::stragglers() const {
  const std::scoped_lock lock(mutex_);
  std::vector<Straggler> all = still_mapped_;
  for (const auto& loaded : in_use_) {
    all.push_back({loaded->offer().plugin, loaded->offer().version, loaded->path(), true});
  }
  return all;
}

void Drain::forgive(const std::filesystem::path& path) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(still_mapped_, [&](const Straggler& one) { return one.path == path; });
}

}  // namespace sluice::core
