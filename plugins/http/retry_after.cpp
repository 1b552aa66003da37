#include "retry_after.hpp"

#include <fmt/format.h>

#include <sluice/time.hpp>

namespace sluice::http {
namespace {

constexpr std::chrono::seconds longest_pause = std::chrono::hours(24);

std::string login_on_server(const HttpAccount& site) {
  return make_record(site.origin, site.user, site.token, site.oauth_client);
}

std::time_t date_in(std::string_view header) { return curl_getdate(std::string(header).c_str(), nullptr); }

}  // namespace

std::optional<std::chrono::seconds> retry_after(const Response& response) {
  const auto given = response.headers.get("Retry-After");
  // Some servers add a fraction of a second.
  if (const auto number = to_number<double>(given); number && *number >= 0) {
    return std::chrono::ceil<std::chrono::seconds>(
        std::min<std::chrono::duration<double>>(std::chrono::duration<double>(*number), longest_pause));
  }
  const auto until = date_in(given);
  if (until < 0) {
    return std::nullopt;
  }
  // The date is by the server's clock, and this machine's may be far from that.
  const auto sent = date_in(response.headers.get("Date"));
  return std::clamp(std::chrono::seconds(until - (sent >= 0 ? sent : wall_time() / 1000)), {}, longest_pause);
}

std::string Pauses::begin(const HttpAccount& site, long status, std::chrono::seconds length) {
  const auto end = wall_time() + std::chrono::milliseconds(length).count();
  Pause asked{std::chrono::steady_clock::now() + length,
              fmt::format("the server's Retry-After, with status {}, allows no request before {}", status,
                          format_time(end, iso_seconds))};
  const std::scoped_lock lock(mutex_);
  Pause& pause = pauses_[login_on_server(site)];
  if (asked.until > pause.until) {
    pause = std::move(asked);
  }
  return pause.reason;
}

std::optional<Pauses::Pause> Pauses::find(const HttpAccount& site) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(pauses_, [now = std::chrono::steady_clock::now()](const auto& one) { return one.second.until <= now; });
  const auto found = pauses_.find(login_on_server(site));
  return found != pauses_.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace sluice::http
