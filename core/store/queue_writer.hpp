#pragma once

#include <span>

#include "store/queue_table.hpp"

namespace sluice::core {

/// Changes queues within one transaction.
class QueueWriter {
 public:
  explicit QueueWriter(Database& database) : database_(database) {}

  /// Notes the message's id for `window` milliseconds. True if it was noted already.
  bool is_duplicate(const Message& message, std::int64_t window);
  void put(std::span<const Message* const> messages);
  /// Each must be there.
  void remove(std::span<const Taken* const> messages);
  /// Stores the new levels.
  void finish();

 private:
  Database& database_;
  std::map<std::string, Level, std::less<>> changes_;
};

}  // namespace sluice::core
