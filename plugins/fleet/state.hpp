// Records in the store's state.
#pragma once

#include <sluice/record_codec.hpp>
#include <sluice/storage.hpp>

namespace sluice::fleet {

template <class Record>
std::optional<Record> load(Run& run, const std::string& key) {
  return decode_if_any<Record>(run.state(key));
}

template <class Record>
void save(Run& run, const std::string& key, const Record& record) {
  run.set_state(key, encode_record(record));
}

/// Calls `visit(rest of the key, value)` for all that is committed under the prefix, in order. It reserves nothing.
template <class Visit>
void each_entry(const Run& run, const std::string& prefix, Visit visit) {
  constexpr std::uint32_t page = 500;
  for (std::string after;;) {
    const std::vector<StateEntry> entries = scan_state(run, prefix, page, after);
    for (const auto& [key, value] : entries) {
      visit(key.substr(prefix.size()), value);
    }
    if (entries.size() < page) {
      return;
    }
    after = entries.back().key;
  }
}

template <class Record>
std::vector<Record> load_all(const Run& run, const std::string& prefix) {
  std::vector<Record> all;
  each_entry(run, prefix,
             [&](const std::string&, const std::string& value) { all.push_back(decode_record<Record>(value)); });
  return all;
}

inline void erase_all(Run& run, const std::string& prefix) {
  each_entry(run, prefix, [&](const std::string& rest, const std::string&) { run.set_state(prefix + rest, ""); });
}

/// A number as part of a key, so that keys sort as the numbers do.
inline std::string padded(std::uint64_t number) {
  const std::string digits = std::to_string(number);
  return std::string(20 - digits.size(), '0') + digits;
}

inline std::uint64_t next_number(Run& run, const std::string& key) {
  const std::uint64_t number = to_number<std::uint64_t>(run.state(key)).value_or(0) + 1;
  run.set_state(key, std::to_string(number));
  return number;
}

inline void empty_queue(Run& run, const std::string& queue) {
  run.take(queue, INT64_MAX, [](const Envelope&, const Body&) {});
}

}  // namespace sluice::fleet
