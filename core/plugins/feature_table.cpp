#include "plugins/feature_table.hpp"

#include <sluice/posix.hpp>
#include <sluice/record_codec.hpp>

#include "base/crash_point.hpp"
#include "store/state_table.hpp"

namespace sluice::core {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view key_prefix = "$feature/";

std::string key_of(const FeatureRecord& record) { return std::string(key_prefix) + record.name; }

/// The record itself ends in a list, so it cannot grow.
std::string key_of_replaced(const FeatureRecord& record) { return "$feature-replaces/" + record.name; }

/// Does nothing if it has been done, and overwrites no file that somebody has put there since.
void move_once(const fs::path& from, const fs::path& to) {
  if (fs::exists(from) && !fs::exists(to)) {
    fs::rename(from, to);
    sync_folder(to.parent_path());
  }
}

void place_flows(Store& store, const FeatureRecord& record) {
  const fs::path home = store.folder().parent_path();
  if (!record.version.empty() && !fs::exists(home / record.staged)) {
    return;
  }
  const fs::path folder = home / record.folder;
  fs::remove_all(folder);
  for (const std::string& file : record.replaced) {
    move_once(home / file, home / (file + replaced_suffix));
  }
  for (const std::string& file : record.restored) {
    move_once(home / (file + replaced_suffix), home / file);
  }
  crash_point("flows removed");
  if (!record.version.empty()) {
    fs::rename(home / record.staged, folder);
  }
  if (fs::exists(folder.parent_path())) {
    sync_folder(folder.parent_path());
  }
  if (record.version.empty()) {
    store.write([&](Database& database) {
      write_state(database, key_of(record), "");
      write_state(database, key_of_replaced(record), "");
    });
  }
}

}  // namespace

/// The name is in the key.
void fields(auto& each, FeatureRecord& record) {
  each(record.version, record.folder, record.staged, Rest(record.plugins));
}

std::vector<FeatureRecord> read_feature_records(Store& store) {
  std::vector<FeatureRecord> records;
  store.read([&](Database& database) {
    records.clear();
    each_state(database, key_prefix, [&](const std::string& key, const std::string& value) {
      auto record = decode_record<FeatureRecord>(value);
      record.name = key.substr(key_prefix.size());
      records.push_back(std::move(record));
    });
    for (FeatureRecord& record : records) {
      if (const std::string files = read_state(database, key_of_replaced(record)); !files.empty()) {
        RecordDecoder decoder(files);
        decoder(record.replaced, record.restored);
      }
    }
  });
  return records;
}

void write_feature_record(Database& database, const FeatureRecord& record) {
  write_state(database, key_of(record), encode_record(record));
  write_state(database, key_of_replaced(record), encode_record(std::pair(record.replaced, record.restored)));
}

void place_feature_flows(Store& store, const Log& log) {
  for (const FeatureRecord& record : read_feature_records(store)) {
    try {
      place_flows(store, record);
    } catch (...) {
      log.error("the flows of feature " + record.name + " are not in place: " + current_error().what());
    }
  }
}

}  // namespace sluice::core
