#pragma once

#include <sluice/transfer/curl.hpp>

#include "http_account.hpp"
#include "messages.hpp"

namespace sluice::http {

/// Sends a request to one URL, and gives the response whatever its status. Throws if no whole one arrives.
/// `token` is the bearer token, or empty.
Response exchange(transfer::Curl& curl, transfer::RemoteConnection& owner, const Request& request, const Hop& hop,
                  const std::string& token);

}  // namespace sluice::http
