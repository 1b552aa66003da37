// Where a message begins and ends. RNP reads the first message of its input and passes over whatever follows, so the
// second of two files that were joined would be lost without a word. These checks come before it sees anything.
#pragma once

#include <cstdint>
#include <sluice/run.hpp>

namespace openpgp {

/// Whether the body begins as an encrypted message does, in armour or not.
bool looks_encrypted(const sluice::Body& body);

struct Message {
  enum class Form : std::uint8_t { encrypted, not_encrypted, clear_signed };

  sluice::Body bytes;  ///< Without armour, unless it is clear-signed.
  Form form = Form::encrypted;
};

/// Invalid unless the body is one whole message, and nothing else. A compressed one may hold up to `max_size` bytes.
Message one_message(sluice::Run& run, const sluice::Body& body, std::uint64_t max_size);

}  // namespace openpgp
