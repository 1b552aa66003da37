#include "http_client.hpp"

#include <fmt/format.h>

#include <thread>

#include "redirect.hpp"
#include "retry_after.hpp"
#include "tokens.hpp"

namespace sluice::http {
namespace {

using namespace std::chrono_literals;

constexpr unsigned most_redirects = 10;

bool is_one_of(long status, std::initializer_list<long> statuses) {
  return std::ranges::find(statuses, status) != statuses.end();
}

std::string status_of(const Response& response) { return fmt::format("status {}", response.status); }

}  // namespace

Response HttpClient::send(const Request& request) { return follow(request, {site().origin + request.target}); }

Response HttpClient::see_other(const Request& request, const Response& pointer) {
  Request fetch = request;
  fetch.method = "GET";
  fetch.body = nullptr;
  for (const Header& header : request.headers) {
    if (const auto name = lower(header.name); name.starts_with("content-") || name.starts_with("if-")) {
      fetch.headers.remove(name);
    }
  }
  const Hop hop = redirect(fetch, pointer);
  if (!wait_briefly(retry_after(pointer).value_or(0s))) {
    throw error(request, ErrorKind::failed, "status 303, with a Retry-After that is longer than TimeoutSeconds");
  }
  Response response = follow(fetch, hop);
  if (!response.good()) {
    throw refusal(fetch, response);
  }
  return response;
}

/// A token can be revoked before its time. So after a 401 the request is sent once more, with a new one.
Response HttpClient::send_to(const Request& request, const Hop& hop) {
  if (site().oauth_url.empty() || !hop.trusted) {
    return exchange(curl_, owner_, request, hop, site().token);
  }
  Tokens& tokens = owner_.host().shared<Tokens>();
  const std::string token = tokens.get(owner_);
  Response response = exchange(curl_, owner_, request, hop, token);
  if (response.status != 401) {
    return response;
  }
  tokens.forget(site(), token);
  return exchange(curl_, owner_, request, hop, tokens.get(owner_));
}

Response HttpClient::follow(const Request& request, Hop hop) {
  for (unsigned count = 0; count <= most_redirects; ++count) {
    if (const auto pause = owner_.host().shared<Pauses>().find(site())) {
      throw error(request, ErrorKind::unavailable, pause->reason);
    }
    Response response = send_to(request, hop);
    // Some frameworks put Retry-After on every reply. It counts where the status leaves room for "not now".
    if (response.status >= 500 || is_one_of(response.status, {403, 408, 409, 413, 423, 425, 429})) {
      pause_as_asked(response);
    }
    if (!is_redirect(response) || (response.status == 303 && !request.only_reads())) {
      return response;
    }
    hop = redirect(request, response);
    if (!wait_briefly(retry_after(response).value_or(0s))) {
      pause_as_asked(response);
    }
  }
  throw error(request, ErrorKind::failed, fmt::format("there are more than {} redirects", most_redirects));
}

Hop HttpClient::redirect(const Request& request, const Response& response) {
  // Servers answer 302 both for "done, look there" and for "log in first". To follow it with GET could call a request
  // done that was not, and to send the request there could do it twice, or to something else.
  if (response.status == 302 && !request.only_reads()) {
    throw error(request, ErrorKind::invalid,
                "status 302 does not tell whether the request was carried out; if the server has moved, change Url");
  }
  try {
    return next_hop(response, request, site());
  } catch (const Error& objection) {
    throw error(request, ErrorKind::failed,
                status_of(response) + ", a redirect that is not followed: " + objection.what());
  }
}

void HttpClient::pause_as_asked(Response& response) {
  if (const auto length = retry_after(response)) {
    response.pause = owner_.host().shared<Pauses>().begin(site(), response.status, *length);
  }
}

bool HttpClient::sit_out_pause() {
  const auto pause = owner_.host().shared<Pauses>().find(site());
  return !pause || wait_briefly(pause->until - Clock::now());
}

/// False, at once, if the wait is longer than TimeoutSeconds: the run's whole batch would stay open for it.
bool HttpClient::wait_briefly(Clock::duration length) {
  if (length > std::chrono::seconds(site().timeout_seconds)) {
    return false;
  }
  owner_.alive();
  for (const auto until = Clock::now() + length; Clock::now() < until;) {
    owner_.waiting();
    std::this_thread::sleep_until(std::min(until, Clock::now() + 100ms));
  }
  return true;
}

bool HttpClient::shows_absence(const Request& request, const Response& response) const {
  // Many servers answer 404 to a stranger, so it proves nothing where a redirect has left the login behind.
  const bool as_stranger = !response.hop.trusted && !(site().user + site().token + site().oauth_url).empty();
  return !as_stranger && (is_one_of(response.status, {404, 410}) || (response.status == 204 && request.only_reads()));
}

bool HttpClient::shows_outage(const Response& response) {
  // A refused login is the site's to mend, and no fault of the input.
  return !response.pause.empty() || is_one_of(response.status, {401, 407, 408, 425, 429, 502, 503, 504, 507, 511});
}

Error HttpClient::refusal(const Request& request, const Response& response, ErrorKind otherwise) const {
  auto reason = status_of(response);
  if (!response.hop.trusted) {
    reason += " from " + response.without_secrets(std::string(without_query(response.hop.url))) +
              ", where a redirect led and no login is sent";
  }
  if (const auto& detail = response.pause.empty() ? response.complaint : response.pause; !detail.empty()) {
    reason += ", " + detail;
  }
  if (shows_outage(response)) {
    // Other URLs of this server may be served by other programs.
    owner_.note_refusal(transfer::Refusal::path);
    return error(request, ErrorKind::unavailable, reason);
  }
  return error(request, response.status / 100 == 4 ? otherwise : ErrorKind::failed, reason);
}

Error HttpClient::error(const Request& request, ErrorKind kind, std::string_view reason) const {
  return owner_.error(kind, request.method, request.shown_path(), reason);
}

}  // namespace sluice::http
