#pragma once

#include <functional>
#include <map>
#include <span>

#include "events/event_admin.hpp"
#include "store/attempt_table.hpp"
#include "store/body_file.hpp"
#include "store/delivery_table.hpp"
#include "store/error_table.hpp"
#include "store/history_table.hpp"
#include "store/intent_table.hpp"
#include "store/queue_cursor.hpp"
#include "store/queue_table.hpp"
#include "work/spilled_puts.hpp"

namespace sluice::core {

using Levels = std::map<std::string, Level, std::less<>>;

/// Adds the later levels to those of the same queues, without an allocation.
void add_levels(Levels& all, Levels& later);

/// The files in var/bodies that a commit has made, or has taken bodies from.
struct LeftFiles {
  std::vector<std::string> unreferenced;
  std::vector<std::string> in_use;
};

/// What a transaction, or a whole batch, changes if it commits.
struct Effects {
  std::vector<Put> puts;  ///< Those that are in memory. `each_put` shows all.
  std::vector<SpilledPuts> spilled;
  std::vector<Taken> takes;
  std::map<std::string, std::string, std::less<>> state;
  std::vector<std::pair<Taken, Message>> corrections;  ///< Queued messages, and what replaces them in their places.
  std::vector<Intent> intents;
  std::vector<std::int64_t> dropped_intents;  ///< Parked ones.
  std::vector<Parked> parked;
  std::vector<std::pair<std::int64_t, std::string>> unparked;  ///< Numbers in the error store, with their body files.
  std::vector<AttemptChange> attempts;
  std::vector<HistoryEntry> history;
  std::vector<Delivery> deliveries;
  std::vector<Event> events;
  std::vector<std::shared_ptr<BodyFile>> new_files;
  Levels room;  ///< What its puts were promised in queues that have a limit.
  std::map<std::string, std::size_t, std::less<>> last_intents;  ///< By target, the place in `intents`.
  std::uint64_t bytes_in_memory = 0;
  std::uint64_t put_bytes = 0;  ///< The memory that `puts` take.

  /// Shows `visit` all puts in the order of their staging, some thousands at a time.
  void each_lot(const std::function<void(std::span<const Put>)>& visit) const;
  void each_put(const std::function<void(const Put&)>& visit) const;
  /// The queues that it puts to.
  std::set<std::string_view> filled_queues() const;
  bool has_puts() const { return !puts.empty() || !spilled.empty(); }
  /// Moves `puts` to the file: all of them or, if it throws, none. None may be older than one that is spilled.
  void spill_to(const std::shared_ptr<BodyFile>& file);

  /// Takes over those of a later transaction: all of them or, if it throws, none.
  void absorb(Effects& later);
  bool changes_store() const;
  /// As plain data, without `events` and `new_files`. Spilled puts stay in their file.
  std::string encode();
  /// `format` is that of the store when they were encoded.
  static Effects decode(std::string_view record, int format);
  /// Applies them within a transaction. `now` is by the home's running clock.
  LeftFiles write(Database& database, Arrivals& arrivals, std::int64_t history_limit, std::int64_t now);
};

}  // namespace sluice::core
