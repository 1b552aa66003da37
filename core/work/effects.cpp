#include "work/effects.hpp"

#include "store/queue_writer.hpp"

namespace sluice::core {
namespace {

template <class Item>
void move_onto(std::vector<Item>& all, std::vector<Item>& more) {
  std::ranges::move(more, std::back_inserter(all));
}

/// Adds to `files` those that the messages which leave referred to.
void write_queues(Database& database, const Effects& effects, std::set<std::string>& files) {
  QueueWriter queues(database);
  std::vector<const Message*> coming;
  std::vector<const Taken*> leaving;
  // A message that the batch both puts and takes is never stored.
  std::vector<std::int64_t> own;
  std::ranges::transform(effects.puts, std::back_inserter(own), [](const Put& put) { return put.message.place; });
  std::ranges::sort(own);
  std::set<std::int64_t> passing;
  for (const Taken& taken : effects.takes) {
    if (std::ranges::binary_search(own, taken.place)) {
      passing.insert(taken.place);
    } else {
      leaving.push_back(&taken);
    }
    files.insert(taken.file);
  }
  for (const Put& put : effects.puts) {
    if ((put.duplicate_window == 0 || !queues.is_duplicate(put.message, put.duplicate_window)) &&
        !passing.contains(put.message.place)) {
      coming.push_back(&put.message);
    }
  }
  for (const auto& [old, corrected] : effects.corrections) {
    leaving.push_back(&old);
    coming.push_back(&corrected);
    files.insert(old.file);
  }
  // In this order, because SQLite logs the pages that deletes empty, and the puts then fill those very pages.
  queues.remove(leaving);
  queues.put(coming);
  queues.finish();
}

}  // namespace

void Effects::absorb(Effects&& later) {
  move_onto(puts, later.puts);
  move_onto(takes, later.takes);
  move_onto(corrections, later.corrections);
  move_onto(intents, later.intents);
  move_onto(dropped_intents, later.dropped_intents);
  move_onto(parked, later.parked);
  move_onto(unparked, later.unparked);
  move_onto(attempts, later.attempts);
  move_onto(history, later.history);
  move_onto(events, later.events);
  move_onto(new_files, later.new_files);
  for (auto& [key, value] : later.state) {
    state[key] = std::move(value);
  }
  for (const auto& [queue, level] : later.room) {
    room[queue].depth += level.depth;
    room[queue].bytes += level.bytes;
  }
  bytes_in_memory += later.bytes_in_memory;
}

bool Effects::changes_store() const {
  return !puts.empty() || !takes.empty() || !state.empty() || !intents.empty() || !parked.empty() ||
         !unparked.empty() || !attempts.empty() || !history.empty() || !corrections.empty();
}

std::vector<std::string> Effects::write(Database& database, std::int64_t history_limit) {
  std::set<std::string> files;
  write_queues(database, *this, files);
  for (const auto& [key, value] : state) {
    value.empty() ? database.execute("DELETE FROM state WHERE key = ?", key)
                  : database.execute("REPLACE INTO state VALUES (?, ?)", key, Blob{value});
  }
  for (const std::int64_t id : dropped_intents) {
    remove_intent(database, id);
  }
  for (Intent& intent : intents) {
    add_intent(database, intent);
  }
  for (const AttemptChange& change : attempts) {
    Attempts::write(database, change);
  }
  for (const auto& [number, file] : unparked) {
    remove_parked(database, number);
    files.insert(file);
  }
  for (const Parked& entry : parked) {
    add_parked(database, entry);
  }
  add_history(database, history, history_limit);

  for (const auto& file : new_files) {
    files.insert(file->name());
  }
  std::vector<std::string> unreferenced;
  std::ranges::copy_if(files, std::back_inserter(unreferenced),
                       [&](const std::string& file) { return !file.empty() && !is_referenced(database, file); });
  return unreferenced;
}

}  // namespace sluice::core
