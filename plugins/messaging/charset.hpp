// Converts text of any size between UTF-8 and the character set of a file. An XML declaration is kept true, and bytes
// that cannot be converted are invalid, with their offset.
#pragma once

#include <sluice/run.hpp>

namespace messaging {

/// Invalid if there is no such character set.
void check_encoding(const std::string& encoding);

sluice::Body to_utf8(sluice::Run& run, const sluice::Body& text, const std::string& encoding);

sluice::Body from_utf8(sluice::Run& run, const sluice::Body& text, const std::string& encoding);

}  // namespace messaging
