// How a transaction stays small: its puts go to a file, and the rest has limits.
#include <fmt/format.h>

#include "base/shortage.hpp"
#include "work/transaction.hpp"

namespace sluice::core {
namespace {

constexpr std::uint64_t most_put_bytes = std::uint64_t{2} << 20U;

constexpr std::size_t most_intents = 100'000;
constexpr std::size_t most_events = 100'000;
constexpr std::size_t most_keys = 250'000;
constexpr std::uint64_t most_other_bytes = std::uint64_t{64} << 20U;

void require_at_most(std::uint64_t count, std::uint64_t most, std::string_view what) {
  if (count > most) {
    throw invalid(
        fmt::format("one run can stage at most {} {}. Put each item on a queue, which has no such limit, and let "
                    "another flow do this for each message",
                    most, what));
  }
}

}  // namespace

void Transaction::spill_if_large() {
  std::uint64_t bytes = 0;
  each_own([&](const Effects& staged) { bytes += staged.put_bytes; });
  if (bytes < most_put_bytes) {
    return;
  }
  if (!spill_) {
    spill_ = BodyFile::create(engine_.bodies);
  }
  // The oldest layer goes first. So the file has the puts in their order, and an undo only ever cuts off its end.
  for (Layer& layer : marked_) {
    layer.effects.spill_to(spill_);
  }
  top_.effects.spill_to(spill_);
}

void Transaction::require_room_for_item() const {
  std::size_t intents = 0;
  std::size_t events = 0;
  std::uint64_t bytes = 0;
  each_own([&](const Effects& staged) {
    intents += staged.intents.size();
    events += staged.events.size() + staged.history.size() + staged.parked.size();
    bytes += staged.bytes_in_memory;
  });
  std::size_t keys = top_.reserved.size();
  for (const Layer& layer : marked_) {
    keys += layer.reserved.size();
  }
  require_at_most(intents + 1, most_intents, "files, uploads and mails");
  require_at_most(events + 1, most_events, "events");
  require_at_most(std::max(keys, aims_.size()) + 1, most_keys, "keys, such as those of Unique");
  require_at_most(bytes >> 20U, most_other_bytes >> 20U, "MiB of keys, events and intents");
}

}  // namespace sluice::core
