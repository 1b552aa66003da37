#include "work/hops.hpp"

#include <bit>
#include <map>

#include "work/effects.hpp"
#include "work/engine.hpp"

namespace sluice::core {
namespace {

constexpr unsigned topic_bits = 44;
constexpr std::uint64_t topic_mask = (std::uint64_t{1} << topic_bits) - 1;
constexpr auto relaxed = std::memory_order_relaxed;

std::uint64_t hash_of(const Key& key) { return std::hash<Key>()(key); }

bool is_of(std::uint64_t slot, std::uint64_t hash) { return (slot & ~topic_mask) == (hash & ~topic_mask); }

std::uint64_t bits_of(std::string_view topic) {
  const std::uint64_t hash = std::hash<std::string_view>()(topic);
  return (std::uint64_t{1} << (hash % topic_bits)) | (std::uint64_t{1} << (hash / topic_bits % topic_bits));
}

std::uint64_t way_of(std::string_view topic, std::string_view queue) {
  return std::hash<std::string_view>()(topic) * 31 + std::hash<std::string_view>()(queue);
}

/// A plugin may keep a message going round its own queues for as long as it likes, such as one that it sends again.
bool is_plugins_own(std::string_view queue) {
  return queue.starts_with('$') && !queue.starts_with(trigger_queue_prefix);
}

/// A loop that doubles in each round would fill the disk long before its hundredth. So each doubling counts as ten
/// hops.
int hops_for_one_of(std::size_t messages) {
  return messages > 1 ? std::min(50, 10 * static_cast<int>(std::bit_width(messages - 1))) : 1;
}

}  // namespace

Trail Hops::of(const Key& input) const {
  const std::uint64_t hash = hash_of(input);
  if (has_any_hops_) {
    const std::scoped_lock lock(mutex_);
    if (const auto found = with_hops_.find(hash); found != with_hops_.end()) {
      return found->second;
    }
  }
  const std::uint64_t slot = without_hops_[hash % without_hops_.size()].load(relaxed);
  return {.topics = is_of(slot, hash) ? slot & topic_mask : 0};
}

void Hops::forget(const Key& input) {
  const std::uint64_t hash = hash_of(input);
  if (auto& slot = without_hops_[hash % without_hops_.size()]; is_of(slot.load(relaxed), hash)) {
    slot.store(0, relaxed);
  }
  if (has_any_hops_) {
    const std::scoped_lock lock(mutex_);
    with_hops_.erase(hash);
    has_any_hops_ = !with_hops_.empty();
  }
}

void Hops::note(const Key& made, Trail trail) {
  const std::uint64_t hash = hash_of(made);
  if (trail.hops == 0) {
    forget(made);
    return without_hops_[hash % without_hops_.size()].store((hash & ~topic_mask) | trail.topics, relaxed);
  }
  const std::scoped_lock lock(mutex_);
  make_room();
  with_hops_.insert_or_assign(hash, trail);
  has_any_hops_ = true;
}

/// What leaves the host is never asked for again. The half with the fewest hops is the least likely to be in a loop.
void Hops::make_room() {
  constexpr std::size_t most = 16'384;
  if (with_hops_.size() < most) {
    return;
  }
  std::vector<std::pair<int, std::uint64_t>> all;
  all.reserve(with_hops_.size());
  for (const auto& [hash, trail] : with_hops_) {
    all.emplace_back(trail.hops, hash);
  }
  const auto middle = all.begin() + most / 2;
  std::ranges::nth_element(all, middle);
  std::for_each(all.begin(), middle, [&](const auto& one) { with_hops_.erase(one.second); });
}

void Hops::note_way_back(std::uint64_t way) {
  constexpr std::size_t most = 4096;
  const std::scoped_lock lock(mutex_);
  if (ways_back_.size() >= most) {
    ways_back_.clear();
  }
  ways_back_.insert(way);
}

bool Hops::leads_back(std::uint64_t way) const {
  const std::scoped_lock lock(mutex_);
  return ways_back_.contains(way);
}

/// A loop can also double by putting one message on each of two queues. But a run that goes round and sends a message
/// away each time looks the same. So messages on different queues count together once each queue has led back.
void Hops::pass_on_after_return(Trail trail, std::string_view topic, const Effects& made) {
  const std::uint64_t topic_hash = std::hash<std::string_view>()(topic);
  // A loop may fork in several of its runs. One that has just been followed round leaves the next turn to the others.
  const bool may_follow = trail.fork_topic == 0;
  if (trail.fork_topic == topic_hash) {
    note_way_back(trail.fork_way);
    trail.fork_topic = trail.fork_way = 0;
  }
  std::map<std::uint64_t, std::size_t> puts_by_way;
  std::size_t puts_that_return = 0;
  made.each_put([&](const Put& put) {
    const std::uint64_t way = way_of(topic, put.message.queue);
    ++puts_by_way[way];
    puts_that_return += leads_back(way) ? 1U : 0U;
  });
  made.each_put([&](const Put& put) {
    if (is_plugins_own(put.message.queue)) {
      return;
    }
    const std::uint64_t way = way_of(topic, put.message.queue);
    Trail next = trail;
    next.hops += hops_for_one_of(leads_back(way) ? puts_that_return : puts_by_way[way]);
    if (may_follow && puts_by_way.size() > 1) {
      next.fork_topic = topic_hash;
      next.fork_way = way;
    }
    note(Key::message(put.message.place), next);
  });
}

void Hops::pass_on(const Key& input, Trail trail, std::string_view topic, const Effects& made) {
  const std::uint64_t own = bits_of(topic);
  const bool has_returned = (trail.topics & own) == own;
  trail.topics |= own;
  if (has_returned) {
    pass_on_after_return(trail, topic, made);
    ++trail.hops;
  } else {
    made.each_put([&](const Put& put) {
      if (!is_plugins_own(put.message.queue)) {
        note(Key::message(put.message.place), trail);
      }
    });
  }
  for (const Intent& intent : made.intents) {
    // The intent that removes the input has the input as its target. The next file of that name comes from outside.
    if (const Key target = Key::named(intent.target); target != input) {
      note(target, trail);
    }
  }
}

}  // namespace sluice::core
