// The record of control messages. It is apart from the history, where a busy hour of data would push it out.
#pragma once

#include <sluice/run.hpp>

namespace messaging::audit {

// The facts about a message, beside its TransactionId.
constexpr const char* id = "RequestId";
constexpr const char* purpose = "RequestPurpose";
constexpr const char* subject = "RequestSubject";
constexpr const char* user = "ControlUser";

/// Before the flows run, so that they are not repeated because somebody is reading the records.
void reserve(sluice::Run& run);

/// Stages a record and its event, and the removal of all but the newest `limit` records.
void record(sluice::Run& run, const sluice::Headers& request, std::string_view status, std::string_view reason,
            std::uint32_t limit);

}  // namespace messaging::audit
