#pragma once

#include <string>
#include <string_view>

namespace sluice::http {

/// The URL that a Link header (RFC 8288) gives for rel="next", or empty. Invalid if the header is malformed, since the
/// page would otherwise pass for the last.
std::string next_link(std::string_view header);

}  // namespace sluice::http
