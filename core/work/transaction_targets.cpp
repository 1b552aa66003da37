// A transaction's intents, and how it keeps its turn at their targets. store/delivery_table.hpp says what a turn is.
#include <fmt/format.h>

#include "base/shortage.hpp"
#include "work/transaction.hpp"

namespace sluice::core {

void Transaction::enlist(const Pinned<Resource>& resource, std::string_view endpoint) {
  need(endpoint);
  if (!batch_.enlist(resource, endpoint, source_)) {
    give_way("the batch writes to another database");
  }
}

void Transaction::add_intent(Intent intent) {
  reserve(Key::named(intent.target));
  if (aims_to_replace(intent.target)) {
    intent.turn = turn;
  }
  intent.summary = engine_.log.mask(std::move(intent.summary));
  top_.effects.bytes_in_memory += intent.data.size();
  make_room_for(top_.effects.intents, 1);
  top_.effects.last_intents[intent.target] = top_.effects.intents.size();
  top_.effects.intents.push_back(std::move(intent));
}

bool Transaction::has_intents() const {
  bool any = false;
  each_own([&](const Effects& staged) { any = any || !staged.intents.empty(); });
  return any;
}

void Transaction::edit_intents(const std::function<void(Intent&)>& edit) {
  release(0);
  std::ranges::for_each(top_.effects.intents, edit);
}

void Transaction::drop_intent(std::int64_t id) { top_.effects.dropped_intents.push_back(id); }

void Transaction::reopen_intent(Intent intent, Standing its_standing) {
  if (intent.turn != 0) {
    if (its_standing == Standing::late) {
      check_not_overtaken(intent.target, intent.turn, its_standing);
    }
    top_.effects.deliveries.push_back({checksum_of(intent.target), intent.turn});
  }
  drop_intent(intent.id);
  add_intent(std::move(intent));
}

std::string Transaction::reserve_target(const std::string& target) {
  const Key key = Key::named(target);
  reserve(key);
  const Intent* newest = nullptr;
  each_staged([&](const Effects& staged) {
    if (const auto last = staged.last_intents.find(target); last != staged.last_intents.end()) {
      newest = &staged.intents[last->second];
    }
  });
  return newest != nullptr ? newest->data : engine_.reservations.last_intent(key);
}

std::int64_t Transaction::own_turn() {
  if (turn == 0) {
    turn = ++engine_.last_arrival;
  }
  return turn;
}

void Transaction::take_rank_of(const Message& part) noexcept {
  const Rank before{turn, standing};
  top_.before_parts = top_.before_parts.value_or(before);
  before_parts_of_step_ = before_parts_of_step_.value_or(before);
  turn = turn != 0 ? std::min(turn, part.turn) : part.turn;
  standing = std::max(standing, part.standing);
}

void Transaction::restore_rank(std::optional<Rank>& before) noexcept {
  if (before) {
    turn = before->turn;
    standing = before->standing;
    before.reset();
  }
}

void Transaction::disown_parts_of_step() noexcept { restore_rank(before_parts_of_step_); }

void Transaction::aim(const std::string& target, bool replaces) {
  const Delivery delivery{checksum_of(target), own_turn()};
  aims_[delivery.target] = replaces;
  if (replaces && (standing == Standing::late || standing == Standing::waited)) {
    check_not_overtaken(target, delivery.turn, standing);
  }
  top_.effects.deliveries.push_back(delivery);
}

void Transaction::check_not_overtaken(const std::string& target, std::int64_t late_turn, Standing why) {
  // With the target reserved, no other batch can deliver to it between this look and the commit.
  reserve(Key::named(target));
  const Delivery late{checksum_of(target), late_turn};
  const bool in_this_batch = std::ranges::any_of(batch_.effects().deliveries, [&](const Delivery& staged) {
    return staged.target == late.target && staged.turn > late.turn;
  });
  const Overtaken overtaken =
      in_this_batch ? Overtaken::yes
                    : engine_.store.read([&](Database& database) { return was_overtaken(database, late); });
  // Input that has only waited kept its order at the endpoint that it waited for, however much went elsewhere
  // meanwhile.
  if (overtaken == Overtaken::no || (overtaken == Overtaken::unknown && why == Standing::waited)) {
    return;
  }
  overtaken_ = true;
  throw invalid(fmt::format(
      "{} to {} since this input first came. Discard it, or replace that with `sluice errors retry --replace-newer`",
      overtaken == Overtaken::yes ? "newer input has been delivered" : "too much has been delivered to tell what went",
      target));
}

std::vector<std::int64_t> Transaction::aims() const {
  std::vector<std::int64_t> targets;
  std::ranges::transform(aims_, std::back_inserter(targets), [](const auto& one) { return one.first; });
  return targets;
}

bool Transaction::aims_to_replace(const std::string& target) const {
  const auto found = aims_.find(checksum_of(target));
  return found != aims_.end() && found->second;
}

}  // namespace sluice::core
