#include "outgoing.hpp"

#include <array>

#include "signed_message.hpp"
#include "vocabulary.hpp"

namespace messaging {
namespace {

// The provider's own headers, and parameters that would steer the next hop's flow as they steered this one.
constexpr std::array<std::string_view, 15> spent_headers{"JMSDeliveryMode",     "JMSDestination",
                                                         "JMSExpiration",       "JMSMessageID",
                                                         "JMSRedelivered",      "JMSTimestamp",
                                                         "AddDefaultHeaders",   "CopyJmsHeaders",
                                                         "CreateHeaderVersion", "JndiConnectionFactoryKey",
                                                         "JndiDestinationKey",  "JndiOutputDestinationKey",
                                                         "MessageSegmentSize",  "TransferPriority",
                                                         "PropertyKey"};

}  // namespace

sluice::Envelope next_hop(const sluice::Run& run) {
  sluice::Envelope envelope{run.headers()};
  for (const std::string_view name : spent_headers) {
    envelope.headers.remove(name);
  }
  // This is another message, with another id, so the signature of the input cannot fit it.
  remove_signature(envelope.headers);
  return envelope;
}

sluice::Envelope Outgoing::open(const sluice::Run& run) const {
  sluice::Envelope envelope = next_hop(run);
  if (priority) {
    envelope.headers.set({header::priority, std::to_string(*priority)});
  }
  if (time_to_live) {
    envelope.headers.add({header::ttl, std::to_string(time_to_live->count())});
  }
  return envelope;
}

void Outgoing::correlate(const sluice::Run& run, sluice::Envelope& envelope) {
  if (const auto input = run.input_message()) {
    envelope.headers.add({header::correlation_id, input->id});
  }
}

void Outgoing::seal(sluice::Envelope& envelope) {
  sluice::Headers& headers = envelope.headers;
  if (const sluice::Header* given = headers.find(header::priority)) {
    const auto number = sluice::to_number<std::int32_t>(given->value);
    if (!number || *number < 0 || *number > 9) {
      throw bad_header(header::priority, given->value, "is not a priority from 0 to 9");
    }
    envelope.priority = *number;
    headers.remove(header::priority);
  }
  if (const auto expires = expiry_time(headers.get(header::ttl), headers.get(header::expiry), wall_time())) {
    envelope.expires = expires;
    headers.set({header::ttl, std::to_string(expires), sluice::HeaderType::int64});
    headers.set({header::expiry, "ON"});
  }
}

}  // namespace messaging
