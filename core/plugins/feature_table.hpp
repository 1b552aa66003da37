// What the store remembers of features. A feature's record commits with its plugins' records, and names a hidden folder
// that holds its flows. Moving that into place is repeated until it is done, so no crash leaves half a feature.
#pragma once

#include <vector>

#include "base/log.hpp"
#include "store/store.hpp"

namespace sluice::core {

struct FeatureRecord {
  std::string name;
  std::string version{};  ///< Empty while it is being uninstalled.
  std::string folder{};   ///< Of its flows, relative to the home.
  std::string staged{};   ///< What replaces that folder, if it still exists.
  std::vector<std::string> plugins{};
  std::vector<std::string> replaced{};  ///< The site's own flow files that are set aside while this version is there.
  std::vector<std::string> restored{};  ///< Those that the version before had set aside, and that come back.
};

/// A flow's file that is set aside has this after its name, so the host does not read it.
inline constexpr const char* replaced_suffix = ".replaced";

std::vector<FeatureRecord> read_feature_records(Store& store);
void write_feature_record(Database& database, const FeatureRecord& record);

/// Makes the folders of flows what the records say. A failure is logged, and mended by the next call.
void place_feature_flows(Store& store, const Log& log);

}  // namespace sluice::core
