// An update is checked in its run, and put in force by a command after the commit. If the site has a link to head
// office, it is then on probation: an intent watches the link, and brings the configuration before back if it fails.
#pragma once

#include <sluice/plugin.hpp>

namespace sluice::configuration {

struct Terms {
  bool by_message = true;
  std::chrono::milliseconds revert_after{};  ///< Zero for never.
  bool needs_confirmation = false;
  std::string reply_queue;
};

/// The configuration in force, which then stays so for this run. Unavailable until an earlier update has been applied.
std::string base_for_update(Run& run);

/// Invalid if the host would refuse the text.
void stage_update(Run& run, const std::string& base, const std::string& text, const Terms& terms);

/// Ends the probation. False if there is none.
bool confirm_update(Run& run);

// Each of these adds what the source file of that name provides.

void add_merging(Plugin& plugin);
void add_retrieval(Plugin& plugin);
void add_update(Plugin& plugin);

}  // namespace sluice::configuration
