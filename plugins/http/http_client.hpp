#pragma once

#include "exchange.hpp"

namespace sluice::http {

/// Sends an account's requests: it follows their redirects, keeps to Retry-After, and says what a status means.
class HttpClient {
 public:
  explicit HttpClient(transfer::RemoteConnection& owner) : owner_(owner) {}

  transfer::RemoteConnection& owner() const { return owner_; }
  const HttpAccount& site() const { return static_cast<const HttpAccount&>(owner_.account()); }

  /// Gives the response at the end of the redirects, whatever its status. A request that changes something ends at 303,
  /// which says that it is done. Throws if no whole response arrives, or while the server has asked for a pause.
  Response send(const Request& request);
  /// Fetches the result that a 303 points to, for the same `on_data`. Throws unless the response is good.
  Response see_other(const Request& request, const Response& pointer);

  /// True if a response says that nothing is at the URL.
  bool shows_absence(const Request& request, const Response& response) const;
  /// True if a response says nothing of this request, and waiting may help.
  static bool shows_outage(const Response& response);
  /// The error for a response that is not good. `otherwise` is its kind for a 4xx that waiting will not mend.
  Error refusal(const Request& request, const Response& response, ErrorKind otherwise = ErrorKind::failed) const;
  Error error(const Request& request, ErrorKind kind, std::string_view reason) const;

  /// Sends this server no more requests for as long as the response's Retry-After says, if it has one.
  void pause_as_asked(Response& response);
  /// Waits until the pause that the server has asked for is over. False, at once, if that is beyond TimeoutSeconds.
  bool sit_out_pause();

 private:
  using Clock = std::chrono::steady_clock;

  Response send_to(const Request& request, const Hop& hop);
  Response follow(const Request& request, Hop hop);
  Hop redirect(const Request& request, const Response& response);
  bool wait_briefly(Clock::duration length);

  transfer::RemoteConnection& owner_;
  transfer::Curl curl_{owner_};
};

}  // namespace sluice::http
