#include "dispatcher.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <sluice/clocks.hpp>
#include <sluice/record_codec.hpp>
#include <sluice/savepoint.hpp>

#include "groups.hpp"

namespace batch {
namespace {

using namespace std::chrono_literals;
using sluice::Run;
using std::chrono::milliseconds;

constexpr std::uint32_t most_groups_at_once = 256;
constexpr std::uint64_t most_work_at_once = std::uint64_t{16} << 20U;
/// `sluice run --until-idle` stays for a group that is due within this time.
constexpr milliseconds patience = 10s;
/// Nobody wakes the task for a batch in doubt that is settled, or for the last runs of the plugin's earlier version.
constexpr milliseconds longest_rest = 5s;

struct Round {
  std::optional<milliseconds> next{};  ///< When there is more to do.
  std::string failure{};
};

/// A group that cannot go now holds up only the later ones of its own key.
Round dispatch_due_groups(Run& run) {
  const std::int64_t now = sluice::elapsed_time(run.host());
  const auto entries = group_schedule().first(run, most_groups_at_once);
  Round round;
  const auto come_back_in = [&](milliseconds time) { round.next = std::min(round.next.value_or(time), time); };
  std::set<std::string> held_up;
  std::uint64_t work = 0;
  for (const sluice::Schedule::Entry& entry : entries) {
    if (entry.time > now || work > most_work_at_once) {
      come_back_in(milliseconds(std::max<std::int64_t>(entry.time - now, 0)));
      return round;
    }
    const auto group = sluice::decode_record<Group>(entry.value);
    if (held_up.contains(group.open_key())) {
      continue;
    }
    sluice::Savepoint before(run);
    try {
      if (const auto done = dispatch_group(run, entry)) {
        work += *done;
        continue;
      }
      // A batch in doubt keeps its keys for as long as its database is away.
      come_back_in(run.host().has_doubts() ? patience + 1s : 50ms);
    } catch (const sluice::Error& error) {
      before.undo();
      round.failure = fmt::format("the batch {} of flow \"{}\" waits: {}", group.id, group.location.flow, error.what());
    }
    held_up.insert(group.open_key());
  }
  if (entries.size() == most_groups_at_once && work > 0) {
    come_back_in({});
  }
  return round;
}

}  // namespace

bool Dispatcher::has_work(Run& run) { return !group_schedule().first(run, 1).empty(); }

void Dispatcher::resume() {
  flows_have_changed_ = true;
  wake();
}

void Dispatcher::work() {
  task_.wake(longest_rest);
  if (flows_have_changed_.exchange(false)) {
    try {
      // No input would ever be added to such a group, and without Every it would never be due.
      seal_groups(host_,
                  [](Run& run, const Group& group) { return !sluice::locate(run, group.address).is(group.location); });
    } catch (const sluice::Error&) {
      flows_have_changed_ = true;
      throw;
    }
  }
  Round round;
  host_.transact([&](Run& run) { round = dispatch_due_groups(run); });
  if (round.next && *round.next <= patience) {
    task_.expect(*round.next);
  }
  if (!round.failure.empty() && !host_.stopping()) {
    throw sluice::unavailable(round.failure);
  }
}

}  // namespace batch
