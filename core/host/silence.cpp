#include "host/silence.hpp"

#include "config/due.hpp"
#include "host/host.hpp"

namespace sluice::core {

std::map<std::string, std::int64_t> overdue_adapters(Host& host) {
  std::map<std::string, std::int64_t> overdue;
  for (const auto config = host.engine().plan.config(); const AdapterConfig& adapter : config->adapters) {
    if (adapter.due.empty()) {
      continue;
    }
    const auto last_input = host.engine().store.read([&](Database& database) {
      return database.integer("SELECT value FROM state WHERE key = ?", Due::state_key(adapter.name));
    });
    if (const auto deadline = Due(adapter.due).missed(last_input, host.started_at(), wall_time())) {
      overdue.emplace(adapter.name, *deadline);
    }
  }
  return overdue;
}

}  // namespace sluice::core
