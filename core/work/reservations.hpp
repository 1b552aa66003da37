#pragma once

#include <memory>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "store/queue_table.hpp"
#include "work/alarm.hpp"

namespace sluice::core {

/// Who holds which input, state key and target, and who waits for them. Nobody ever blocks here, so nobody can
/// deadlock: one who is refused leaves an alarm, which rings once when the key is next freed.
/// Safe to use from any thread.
class Reservations {
 public:
  using Holder = const void*;
  using Waiter = std::shared_ptr<Alarm>;
  enum class Grant { granted, held_already, refused };

  /// A holder gets what it holds already, and a target even if it has open intents.
  Grant reserve(const std::string& key, Holder holder, const Waiter& waiter);
  /// Granted only if nobody holds the key and no open intent has it as its target.
  bool claim(const std::string& key, Holder holder, const Waiter& waiter);
  /// Makes `holder` the holder of these keys, whoever has them.
  void hand_over(std::span<const std::string> keys, Holder holder);
  void release(std::span<const std::string> keys);

  void open_intent(const std::string& target, const std::string& data);
  void close_intent(const std::string& target);
  /// The data of the target's last open intent, or empty.
  std::string last_intent(const std::string& target) const;

  // Signals are keys that nobody holds.

  /// `unblocks` says that the waiter's held input can be tried again at the signal.
  void await(const std::string& signal, const Waiter& waiter, bool unblocks);
  void signal(const std::string& signal);

  /// Adds to the room in a queue that undecided batches have been promised, and returns the new total.
  Level promise_room(const std::string& queue, Level more);

 private:
  struct Entry {
    Holder holder = nullptr;
    std::size_t intents = 0;
    std::string last_intent;
    std::vector<std::pair<std::weak_ptr<Alarm>, bool>> waiters;

    void add(const Waiter& waiter, bool unblocks);
  };
  using Entries = std::unordered_map<std::string, Entry>;

  void wake_and_tidy(Entries::iterator entry);

  mutable std::mutex mutex_;  // Guards all below.
  Entries entries_;
  std::unordered_map<std::string, Level> promised_;
};

// Inputs and targets are paths or URLs; these cannot be taken for one.
std::string message_key(std::int64_t place);
inline std::string state_key(std::string_view key) { return "#state " + std::string(key); }
inline std::string arrival_signal(const std::string& queue) { return "#arrival " + queue; }
inline std::string room_signal(const std::string& queue) { return "#room " + queue; }

}  // namespace sluice::core
