#include "store/delivery_table.hpp"

#include <sluice/text.hpp>

#include "store/queue_table.hpp"
#include "store/state_table.hpp"

namespace sluice::core {
namespace {

constexpr std::int64_t most_deliveries = 100'000;
/// When the table is full, its oldest rows are dropped. One row, with this as its target, then keeps the latest of
/// their turns: input from before that turn can no longer be told whether it was overtaken.
constexpr std::int64_t forgotten_targets = 0;

std::int64_t latest_turn(Database& database, std::int64_t target) {
  Rows row = database.query("SELECT target, turn, sum FROM deliveries WHERE target = ?", target);
  return row.next_intact() ? row.integer(1) : INT64_MIN;
}

void note_delivery(Database& database, const Delivery& delivery) {
  const std::int64_t turn = std::max(delivery.turn, latest_turn(database, delivery.target));
  database.insert("REPLACE INTO deliveries VALUES (NULL, ?, ?, ?)", delivery.target, turn);
}

/// The earliest turn that could still be run late: that of input which has failed, or which waits in a queue and may
/// yet fail. INT64_MAX if there is none.
std::int64_t earliest_undelivered_turn(Database& database) {
  // A plugin may have a queue for each of a million keys. It is then cheaper to note every delivery than to look.
  constexpr std::int64_t most_queues = 500;
  if (database.integer("SELECT EXISTS (SELECT 1 FROM queues LIMIT 1 OFFSET ?)", most_queues) != 0) {
    return 0;
  }
  const std::int64_t failed = database.integer(R"(
      SELECT min(turn) FROM (SELECT min(turn) AS turn FROM errors WHERE turn <> 0
                   UNION ALL SELECT min(turn) FROM attempts WHERE turn <> 0
                   UNION ALL SELECT min(turn) FROM messages WHERE standing <> 0))");
  std::int64_t earliest = failed != 0 ? failed : INT64_MAX;
  // An index of all turns would cost each put. The first message of each queue and priority stands for the rest.
  for (const auto& [queue, level] : queue_levels(database)) {
    for (std::int64_t after = -1;;) {
      Rows first = database.query(
          "SELECT place, turn FROM messages INDEXED BY messages_by_queue WHERE queue = ? AND place > ? ORDER BY place",
          queue, after);
      if (!first.next()) {
        break;
      }
      earliest = std::min(earliest, first.integer(1));
      const int priority = Message{.place = first.integer(0)}.priority();
      if (priority <= 0 || priority > 9) {
        break;
      }
      after = Message::place_for(priority - 1, 0) - 1;
    }
  }
  return earliest;
}

/// Input that is retried can be parked if the table no longer knows. But a whole backlog may be waiting for a server,
/// and that must neither be parked nor replace what went first. So nothing is forgotten while such input is there.
bool has_overtaken_input(Database& database, std::int64_t earliest_turn) {
  bool found = database.integer(R"(
      SELECT EXISTS (SELECT 1 FROM attempts WHERE standing = ?1)
          OR EXISTS (SELECT 1 FROM messages WHERE standing <> 0 AND standing = ?1))",
                                static_cast<std::int64_t>(Standing::waited)) != 0;
  each_state(database, overtaking_prefix, [&](const std::string& /*key*/, const std::string& arrival) {
    found = found || earliest_turn < to_number(arrival).value_or(0);
  });
  return found;
}

}  // namespace

void note_deliveries(Database& database, std::span<const Delivery> deliveries) {
  if (deliveries.empty()) {
    return;
  }
  const std::int64_t earliest = earliest_undelivered_turn(database);
  // A row matters only while earlier input is undelivered. To find the rows that do not takes a scan of the table, so
  // that waits until the newest is one of them: nearly all are by then.
  if (const auto newest = database.integer("SELECT turn FROM deliveries ORDER BY number DESC LIMIT 1");
      newest != 0 && newest <= earliest) {
    database.execute("DELETE FROM deliveries WHERE turn <= ?", earliest);
  }
  for (const Delivery& delivery : deliveries) {
    if (delivery.turn > earliest) {
      note_delivery(database, delivery);
    }
  }
  const std::int64_t last_dropped = database.integer("SELECT max(number) FROM deliveries") - most_deliveries;
  if (last_dropped <= 0 || has_overtaken_input(database, earliest)) {
    return;
  }
  if (const auto turn = database.integer("SELECT max(turn) FROM deliveries WHERE number <= ?", last_dropped)) {
    note_delivery(database, {forgotten_targets, turn});
    database.execute("DELETE FROM deliveries WHERE number <= ?", last_dropped);
  }
}

Overtaken was_overtaken(Database& database, const Delivery& late) {
  if (latest_turn(database, late.target) > late.turn) {
    return Overtaken::yes;
  }
  return latest_turn(database, forgotten_targets) > late.turn ? Overtaken::unknown : Overtaken::no;
}

std::int64_t last_turn(Database& database) {
  return database.integer(R"(
      SELECT max(turn) FROM (SELECT max(turn) AS turn FROM errors WHERE turn <> 0
                   UNION ALL SELECT max(turn) FROM attempts WHERE turn <> 0
                   UNION ALL SELECT max(turn) FROM intents
                   UNION ALL SELECT max(turn) FROM deliveries))");
}

}  // namespace sluice::core
