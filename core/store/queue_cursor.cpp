#include "store/queue_cursor.hpp"

namespace sluice::core {

const Message* QueueCursor::peek(Database& database, std::string_view queue) {
  constexpr std::size_t most_messages = 128;
  constexpr std::size_t most_bytes = std::size_t{256} << 10U;
  if (version_ != database.version()) {
    version_ = database.version();
    ahead_.clear();
    stride_ = 1;
  }
  if (ahead_.empty()) {
    Rows rows = messages_after(database, queue, place_);
    for (std::size_t bytes = 0; ahead_.size() < stride_ && bytes < most_bytes && rows.next();) {
      const Message& read = ahead_.emplace_back(read_message(rows));
      bytes += read.headers.size() + read.body.bytes.size();
    }
    stride_ = std::min(stride_ * 4, most_messages);
  }
  return ahead_.empty() ? nullptr : &ahead_.front();
}

Message QueueCursor::pass() {
  Message passed = std::move(ahead_.front());
  ahead_.pop_front();
  place_ = passed.place;
  return passed;
}

}  // namespace sluice::core
