// What is due when, kept in a plugin's state. It commits with the run, and outlasts a restart.
#pragma once

#include <sluice/storage.hpp>

namespace sluice {

/// Values under state keys that sort by their time. So to find what is due costs the same however much is not.
class Schedule {
 public:
  static constexpr std::int64_t never = INT64_MAX;

  struct Entry {
    std::int64_t time = 0;  ///< By one of the home's clocks. Not negative.
    std::string name{};     ///< Entries of one time come in the order of their names.
    std::string value{};
  };

  /// No other state key may begin with `prefix`.
  explicit Schedule(std::string prefix) : prefix_(std::move(prefix)) {}

  std::string key_of(const Entry& entry) const {
    const std::string digits = std::to_string(entry.time);
    return prefix_ + std::string(time_width - digits.size(), '0') + digits + entry.name;
  }

  /// The value must not be empty.
  void set(Run& run, const Entry& entry) const { run.set_state(key_of(entry), entry.value); }
  void remove(Run& run, const Entry& entry) const { run.set_state(key_of(entry), ""); }

  /// The earliest committed entries, behind `after` if that is given. This reserves nothing.
  std::vector<Entry> first(const Run& run, std::uint32_t limit, const std::optional<Entry>& after = {}) const {
    std::vector<Entry> entries;
    for (StateEntry& found : scan_state(run, prefix_, limit, after ? key_of(*after) : "")) {
      const std::string_view rest = std::string_view(found.key).substr(prefix_.size());
      entries.push_back({to_number(rest.substr(0, time_width)).value_or(0), std::string(rest.substr(time_width)),
                         std::move(found.value)});
    }
    return entries;
  }

 private:
  static constexpr std::size_t time_width = 19;

  std::string prefix_;
};

}  // namespace sluice
