// Looks through a plugin's own state and queues. sluice/extensions/storage.h has the rules.
#pragma once

#include <sluice/extensions/storage.h>

#include <sluice/extension.hpp>
#include <sluice/run.hpp>
#include <string>
#include <vector>

namespace sluice {

struct StateEntry {
  std::string key;
  std::string value;
};

/// The first `limit` committed values whose key begins with `prefix` and sorts after `after`.
inline std::vector<StateEntry> scan_state(const Run& run, std::string_view prefix, std::uint32_t limit,
                                          std::string_view after = {}) {
  std::vector<StateEntry> found;
  const auto add = [](void* self, sluice_str key, sluice_str value, sluice_error* error) {
    return abi::guard(error, [&] {
      static_cast<std::vector<StateEntry>*>(self)->push_back(
          {std::string(abi::view(key)), std::string(abi::view(value))});
    });
  };
  abi::call(extension<sluice_storage_api>(run.host(), SLUICE_STORAGE).scan_state, run.handle(), abi::str(prefix),
            abi::str(after), limit, sluice_state_visitor{&found, add});
  return found;
}

struct QueueLevel {
  std::string name;
  std::uint64_t depth = 0;
  std::uint64_t bytes = 0;
};

/// Those of the plugin's own queues whose name begins with `prefix`, and that hold a committed message.
inline std::vector<QueueLevel> scan_queues(const Run& run, std::string_view prefix) {
  std::vector<QueueLevel> found;
  const auto add = [](void* self, sluice_str name, std::uint64_t depth, std::uint64_t bytes, sluice_error* error) {
    return abi::guard(error, [&] {
      static_cast<std::vector<QueueLevel>*>(self)->push_back({std::string(abi::view(name)), depth, bytes});
    });
  };
  abi::call(extension<sluice_storage_api>(run.host(), SLUICE_STORAGE).scan_queues, run.handle(), abi::str(prefix),
            sluice_queue_visitor{&found, add});
  return found;
}

}  // namespace sluice
