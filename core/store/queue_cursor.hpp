#pragma once

#include <deque>

#include "store/queue_table.hpp"

namespace sluice::core {

/// Walks through one queue in the order of delivery. A query costs more than a message does, so it reads ahead, further
/// each time, and forgets what it has read whenever the store has changed.
class QueueCursor {
 public:
  /// The next message as it is stored now, or null.
  const Message* peek(Database& database, std::string_view queue);
  /// Moves past the message that `peek` gave.
  Message pass();

 private:
  std::int64_t place_ = -1;
  std::int64_t version_ = -1;
  std::size_t stride_ = 1;
  std::deque<Message> ahead_;
};

}  // namespace sluice::core
