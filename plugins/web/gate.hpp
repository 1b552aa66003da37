// Who a request is from, and whether it may come in at all.
#pragma once

#include <map>
#include <sluice/services/users.hpp>

#include "exchange.hpp"

namespace web {

/// Lets each key do something `burst` times at once, and then once in each `interval`. Safe to use from any thread.
class Throttle {
 public:
  Throttle(Clock::duration interval, std::uint32_t burst) : interval_(interval), credit_(interval * (burst - 1)) {}

  /// How long the key has to wait; zero or less if not at all.
  Clock::duration wait_for(const std::string& key);
  void charge(const std::string& key);

 private:
  const Clock::duration interval_;
  const Clock::duration credit_;
  std::mutex mutex_;  // Guards all below.
  std::map<std::string, Clock::time_point> paid_off_at_;
  Clock::time_point sweep_at_;
};

/// The browsers that are logged in. It outlasts a change of the adapter's settings. Safe to use from any thread.
class Sessions {
 public:
  /// Gives the token.
  std::string open(const sluice::Login& login);
  std::optional<sluice::Login> find(std::string_view token, milliseconds lifetime);
  void close(std::string_view token);

 private:
  struct Session {
    sluice::Login login;
    Clock::time_point opened;
  };

  std::mutex mutex_;                         // Guards sessions_.
  std::map<std::string, Session> sessions_;  // By the token's digest, so that the time of a search tells nothing.
};

/// Each check throws a Refusal. Safe to use from any thread.
class Gate {
 public:
  Gate(sluice::Host& host, const Settings& settings);

  /// Refuses a client that is too fast, and a change that another site's page asks for.
  void admit(Exchange& exchange);
  /// By a password in the header Authorization, or else by the session's cookie.
  sluice::Login identify(Exchange& exchange);
  sluice::Login log_in(Exchange& exchange, const std::string& name, const std::string& password);
  void log_out(Exchange& exchange);

 private:
  sluice::Login check_password(Exchange& exchange, const std::string& name, const std::string& password);
  std::string token_of(const Exchange& exchange) const;
  void set_cookie(Exchange& exchange, const std::string& value) const;

  sluice::Host& host_;
  const Settings& settings_;
  Sessions& sessions_;
  const std::string cookie_;  // Browsers do not tell ports apart, so it has this one in its name.
  Throttle requests_;
  Throttle guesses_at_user_;  // From one address. Others cannot lock a user out.
  Throttle guesses_;
};

}  // namespace web
