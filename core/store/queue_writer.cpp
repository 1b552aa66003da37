#include "store/queue_writer.hpp"

#include "store/insert_rows.hpp"

namespace sluice::core {

bool QueueWriter::is_duplicate(const Message& message, std::int64_t window) {
  // Each new id clears away up to two old ones, so the table needs no sweep.
  database_.execute("DELETE FROM seen WHERE (queue, id) IN (SELECT queue, id FROM seen WHERE until < ? LIMIT 2)",
                    message.created);
  return database_.execute("INSERT INTO seen VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET until = ?3 WHERE until < ?4",
                           message.queue, message.id, message.created + window, message.created) == 0;
}

void QueueWriter::put(std::span<const Message* const> messages) {
  static const RowInserter<11> inserter("messages(" SLUICE_MESSAGE_COLUMNS ")");
  inserter.insert(database_, messages, [](const Message* message) { return columns_of(*message); });
  for (const Message* message : messages) {
    changes_[message->queue].add(1, message->body.size);
  }
}

void QueueWriter::remove(std::span<const Taken* const> messages) {
  // Those that arrived one after the other go in one statement.
  for (std::size_t first = 0, end = 1; first < messages.size(); first = end++) {
    while (end < messages.size() && messages[end]->place == messages[end - 1]->place + 1) {
      ++end;
    }
    database_.execute("DELETE FROM messages WHERE place BETWEEN ? AND ?", messages[first]->place,
                      messages[end - 1]->place);
  }
  for (const Taken* taken : messages) {
    changes_[taken->queue].add(-1, taken->size);
  }
}

void QueueWriter::finish() {
  for (const auto& [queue, change] : changes_) {
    database_.execute(
        "INSERT INTO queues VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET depth = depth + ?2, bytes = bytes + ?3",
        queue, change.depth, change.bytes);
    database_.execute("DELETE FROM queues WHERE name = ? AND depth = 0", queue);
  }
}

}  // namespace sluice::core
