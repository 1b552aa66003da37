#include "work/attempts.hpp"

#include "store/error_table.hpp"

namespace sluice::core {

Attempts::Attempts(Store& store) {
  store.read([&](Database& database) {
    Rows rows = database.query("SELECT input, version, failures, crashes, halted, given_up, blamed FROM attempts");
    while (rows.next()) {
      known_[rows.text(0)] = {rows.text(1),
                              static_cast<int>(rows.integer(2)),
                              static_cast<int>(rows.integer(3)),
                              rows.integer(4) != 0,
                              rows.integer(5) != 0,
                              rows.text(6)};
    }
  });
}

std::optional<Attempt> Attempts::find(const std::string& key) const {
  const std::scoped_lock lock(mutex_);
  const auto found = known_.find(key);
  return found != known_.end() ? std::optional(found->second) : std::nullopt;
}

Attempt Attempts::of(const Input& input) const {
  const auto found = find(input.key);
  return found && found->version == input.version ? *found : Attempt{input.version};
}

void Attempts::write(Database& database, const AttemptChange& change) {
  if (const auto& [key, attempt] = change; attempt) {
    database.execute("REPLACE INTO attempts VALUES (?, ?, ?, ?, ?, ?, ?)", key, Blob{attempt->version},
                     attempt->failures, attempt->crashes, attempt->halted, attempt->given_up, attempt->blamed);
  } else {
    database.execute("DELETE FROM attempts WHERE input = ?", key);
    remove_held(database, key);
  }
}

void Attempts::apply(const AttemptChange& change) {
  const std::scoped_lock lock(mutex_);
  if (const auto& [key, attempt] = change; attempt) {
    known_[key] = *attempt;
  } else {
    known_.erase(key);
  }
}

}  // namespace sluice::core
