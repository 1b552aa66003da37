// Reads a part of the table `state` or `queues`, at a cost that depends only on that part.
#pragma once

#include <vector>

#include "store/queue_table.hpp"

namespace sluice::core {

struct StateRange {
  std::string_view prefix;
  std::string_view after;  ///< Only keys that sort after this.
  std::size_t limit = 0;
};

/// Keys and their values, in order.
std::vector<std::pair<std::string, std::string>> read_state_range(Database& database, const StateRange& range);

/// Of each queue whose name begins with `prefix`, and that holds a message.
std::map<std::string, Level> levels_below(Database& database, std::string_view prefix);

}  // namespace sluice::core
