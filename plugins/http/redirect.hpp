// Where a redirect may lead, and what may go there.
#pragma once

#include "http_account.hpp"
#include "messages.hpp"

namespace sluice::http {

bool is_redirect(const Response& response);

/// The hop that a redirect names. Throws `failed`, with the reason alone, if it must not be followed.
Hop next_hop(const Response& redirect, const Request& request, const HttpAccount& site);

/// The path and query that `reference` names in a response from `from`. Throws, with the reason alone, unless that is
/// on the account's own server.
std::string target_on_site(const Hop& from, const std::string& reference, const HttpAccount& site);

/// Any header of a step's own may be a key, so one goes to another server only if it is known to describe the request.
bool is_harmless(std::string_view header);

}  // namespace sluice::http
