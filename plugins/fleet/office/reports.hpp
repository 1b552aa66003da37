// Who has written a letter, and what a report changes. Each function may change the site, which the caller then saves.
#pragma once

#include "office/sites.hpp"

namespace sluice::fleet {

/// Empty if the site's own box has signed the letter, and else why not. The first box with a proof becomes the site's.
std::string check_sender(Site& site, const Letter& letter, const Body& body, const Now& now);

/// Keeps the report if it is the newest. Gives a Hello if the site needs one.
std::optional<Hello> take_report(Site& site, Report report, const Now& now);

}  // namespace sluice::fleet
