// The host's side of sluice/extensions/storage.h.
#include "store/ranges.hpp"
#include "work/calling_plugin.hpp"
#include "work/run_extensions.hpp"

namespace sluice::core {
namespace {

// The visitors are called after the store has been unlocked, since they may call the host.

void scan_state(Run& run, sluice_str prefix, std::string_view after, std::uint32_t limit,
                sluice_state_visitor visitor) {
  const StateRange range{key_in_reach(run, prefix), after, limit};
  const auto found = run.engine().store.read([&](Database& database) { return read_state_range(database, range); });
  for (const auto& [key, value] : found) {
    if (is_key_in_reach(run, key)) {
      abi::call(visitor.visit, visitor.self, abi::str(key), abi::str(value));
    }
  }
}

void scan_queues(Run& run, std::string_view prefix, sluice_queue_visitor visitor) {
  if (!prefix.starts_with('$') || prefix.find('/') == std::string_view::npos) {
    throw failed("the names of a plugin's own queues begin with \"$PLUGIN/\"");
  }
  queue_in_reach(run, abi::str(prefix));
  const auto found = run.engine().store.read([&](Database& database) { return levels_below(database, prefix); });
  for (const auto& [queue, level] : found) {
    abi::call(visitor.visit, visitor.self, abi::str(queue), static_cast<std::uint64_t>(level.depth),
              static_cast<std::uint64_t>(level.bytes));
  }
}

}  // namespace

const sluice_storage_api storage_api{
    .size = sizeof(sluice_storage_api),
    .scan_state =
        [](sluice_run* run, sluice_str prefix, sluice_str after, std::uint32_t limit, sluice_state_visitor visitor,
           sluice_error* error) {
          return abi::guard(error,
                            [&] { scan_state(*static_cast<Run*>(run), prefix, abi::view(after), limit, visitor); });
        },
    .scan_queues =
        [](sluice_run* run, sluice_str prefix, sluice_queue_visitor visitor, sluice_error* error) {
          return abi::guard(error, [&] { scan_queues(*static_cast<Run*>(run), abi::view(prefix), visitor); });
        },
};

}  // namespace sluice::core
