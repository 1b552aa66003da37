#include "store/ranges.hpp"

#include <algorithm>

namespace sluice::core {

std::vector<std::pair<std::string, std::string>> read_state_range(Database& database, const StateRange& range) {
  std::vector<std::pair<std::string, std::string>> found;
  Rows rows = database.query("SELECT * FROM state WHERE key >= ? ORDER BY key", std::max(range.prefix, range.after));
  while (found.size() < range.limit && rows.next_intact() && rows.text(0).starts_with(range.prefix)) {
    if (rows.text(0) != range.after) {
      found.emplace_back(rows.text(0), rows.text(1));
    }
  }
  return found;
}

std::map<std::string, Level> levels_below(Database& database, std::string_view prefix) {
  std::map<std::string, Level> levels;
  Rows rows = database.query("SELECT * FROM queues WHERE name >= ? ORDER BY name", prefix);
  while (rows.next_intact() && rows.text(0).starts_with(prefix)) {
    levels[rows.text(0)] = {rows.integer(1), rows.integer(2)};
  }
  return levels;
}

}  // namespace sluice::core
