// A run may put millions of messages, which must all commit at once. Past a few thousand, those that it has staged wait
// in a file of var/bodies, and the commit reads them from there. A crash leaves that file to the sweep of the bodies.
#pragma once

#include "store/body_file.hpp"
#include "store/message.hpp"

namespace sluice::core {

struct Put {
  Message message;
  std::int64_t duplicate_window = 0;  ///< In milliseconds; 0 if its id is not to be checked.
};

/// One lot of staged puts, small enough to be read at once.
struct SpilledPuts {
  /// Appends the puts, of which there must be some, to a new file.
  static SpilledPuts write(const std::vector<Put>& puts, const std::shared_ptr<BodyFile>& to);
  std::vector<Put> read() const;

  bool has_any_for(std::string_view queue) const;

  std::shared_ptr<BodyFile> file{};  ///< Null after `Effects::decode`.
  std::string file_name{};
  std::uint64_t start = 0;
  std::uint64_t size = 0;
  int format = 0;                     ///< The store's, when they were encoded.
  std::size_t after = 0;              ///< How many of the puts that are in memory were staged before these.
  std::int64_t last_arrival = 0;      ///< Arrivals grow from each put to the next.
  std::vector<std::string> queues{};  ///< Sorted.
};

// These are in effects_record.cpp.
std::string encode_puts(const std::vector<Put>& puts);
std::vector<Put> decode_puts(std::string_view record, int format);

}  // namespace sluice::core
