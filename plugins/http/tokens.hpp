// OAuth2's client credentials grant (RFC 6749, section 4.4).
#pragma once

#include <chrono>
#include <map>
#include <mutex>

#include "http_account.hpp"

namespace sluice::http {

/// The access tokens of all accounts. They are kept only here, in memory. Any thread may use it.
class Tokens {
 public:
  /// The token for the connection's account, which is fetched if there is none or it is about to expire. Whatever keeps
  /// one from being had is `unavailable`, since that is no fault of the input.
  std::string get(transfer::RemoteConnection& owner);
  /// The server has refused this token. If another thread has replaced it already, the new one stays.
  void forget(const HttpAccount& site, const std::string& refused);

 private:
  struct Entry {
    std::timed_mutex fetching;  ///< Held while one is fetched, so that threads which need one at once share it.
    std::string token;
    std::chrono::steady_clock::time_point renew_at;
  };

  Entry& entry_for(const HttpAccount& site);
  std::string fresh_token(const Entry& entry);

  std::mutex mutex_;  // Guards entries_, and their `token` and `renew_at`.
  std::map<std::string, Entry> entries_;
};

}  // namespace sluice::http
