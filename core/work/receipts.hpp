// The extension SLUICE_RECEIPTS.
#pragma once

#include <sluice/extensions/receipts.h>

#include <string>

namespace sluice::core {

class Run;

extern const sluice_receipts_api receipts_api;

bool accepts_expired(const Run& run);
void note_failure(Run& run, const std::string& reason);

/// For the report that waits under this state key: notes that one of its commands was refused; and sends it.
void note_refusal(Run& run, const std::string& key, const std::string& reason);
void send_report(Run& run, const std::string& key);

}  // namespace sluice::core
