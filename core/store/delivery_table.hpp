// The table `deliveries`, which keeps input that is run late from replacing what newer input has delivered.
//
// Each input has a turn: a number that grows with each one that comes in, and that the messages made from it inherit.
// While some input is out of turn, because it waits for another attempt or lies in the error store or among the dead
// letters, the table notes the latest turn that has written to each target. Otherwise it is empty, and costs nothing.
#pragma once

#include <span>

#include "store/database.hpp"

namespace sluice::core {

/// With a source's name, this is a key of the state. It holds the arrival of the last message that the source has run
/// while earlier ones waited.
constexpr std::string_view overtaking_prefix = "$overtaken/";

struct Delivery {
  std::int64_t target = 0;  ///< The checksum of its path or URL.
  std::int64_t turn = 0;
};

enum class Overtaken : std::uint8_t {
  no,
  yes,
  unknown,  ///< So many targets have been written since that this one may have been forgotten.
};

/// Call this after the transaction's other changes.
void note_deliveries(Database& database, std::span<const Delivery> deliveries);

/// Whether a later turn than that of `late` has written to its target.
Overtaken was_overtaken(Database& database, const Delivery& late);

/// No turn in the store is later than this, but for those of queued messages.
std::int64_t last_turn(Database& database);

}  // namespace sluice::core
