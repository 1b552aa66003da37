// The headers that messages carry, and what their values mean.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <sluice/run.hpp>
#include <sluice/time.hpp>

namespace messaging {

namespace header {
constexpr const char* checksum = "Checksum";
constexpr const char* control_password = "ControlPassword";
constexpr const char* control_signature = "ControlSignature";
constexpr const char* control_status = "ControlStatus";
constexpr const char* control_user = "ControlUser";
constexpr const char* correlation_id = "JMSCorrelationID";
constexpr const char* description = "Description";
constexpr const char* destination_name = "DestinationName";
constexpr const char* encoding = "Encoding";
constexpr const char* expiry = "Expiry";
constexpr const char* file_id = "FileId";
constexpr const char* file_size = "FileSize";
constexpr const char* forwarded_to = "ForwardedTo";
constexpr const char* location_id = "LocationId";
constexpr const char* message_count = "MessageCount";
constexpr const char* priority = "JMSPriority";
constexpr const char* purpose = "MessagePurpose";
constexpr const char* resource_type = "ResourceType";
constexpr const char* segment_count = "SegmentCount";
constexpr const char* segment_index = "SegmentIndex";
constexpr const char* segment_ranges = "SegmentRanges";
constexpr const char* signed_for = "SignedFor";
constexpr const char* signed_headers = "SignedHeaders";
constexpr const char* signed_until = "SignedUntil";
constexpr const char* source_name = "SourceName";
constexpr const char* transaction_id = "TransactionId";
constexpr const char* transfer_mode = "TransferMode";
constexpr const char* transport = "TransportType";
constexpr const char* ttl = "TTL";
}  // namespace header

/// Those that make a message a segment of a file.
inline constexpr std::array segment_headers{header::file_id,        header::segment_index, header::segment_count,
                                            header::segment_ranges, header::file_size,     header::checksum};

constexpr const char* file_request = "FileRequest";
constexpr const char* file_transfer = "FileTransfer";
constexpr const char* message_forward = "MessageForward";
constexpr const char* message_transport = "MESSAGE";

/// Says "header NAME: "VALUE" COMPLAINT", with no more of the value than a person will read.
inline sluice::Error bad_header(std::string_view name, std::string_view value, std::string_view complaint) {
  constexpr std::size_t shown = 100;
  return sluice::invalid("header " + std::string(name) + ": " + sluice::in_quotes(value.substr(0, shown)) +
                         (value.size() > shown ? "... " : " ") + std::string(complaint));
}

inline sluice::Error missing_header(std::string_view name, std::string_view need) {
  return sluice::invalid("header " + std::string(name) + " is missing: " + std::string(need));
}

/// Whether DestinationName is the name of a file. Otherwise it is that of a queue.
inline bool concerns_a_file(const sluice::Run& run) {
  if (const auto transport = run.header(header::transport); !transport.empty()) {
    return !sluice::same_name(transport, message_transport);
  }
  const auto purpose = run.header(header::purpose);
  return sluice::same_name(purpose, file_transfer) || sluice::same_name(purpose, file_request);
}

using sluice::wall_time;

/// The least TTL that is a moment.
/// As a moment this is in 2001, and as a time span it is 31 years, so the two meanings cannot be confused.
constexpr std::int64_t first_moment = 1'000'000'000'000;

/// When a message with these values of TTL and Expiry expires, or 0 for never. A time span counts from `start`.
inline std::int64_t expiry_time(std::string_view ttl, std::string_view expiry, std::int64_t start) {
  if (ttl.empty() || sluice::same_name(expiry, "OFF")) {
    return 0;
  }
  if (!expiry.empty() && !sluice::same_name(expiry, "ON")) {
    throw bad_header(header::expiry, expiry, "is neither ON nor OFF");
  }
  const auto number = sluice::to_number(ttl);
  if (!number || *number < 0) {
    throw bad_header(header::ttl, ttl, "is not a number of milliseconds");
  }
  return *number == 0 || *number >= first_moment ? *number : start + *number;
}

}  // namespace messaging
