#pragma once

#include "directory.hpp"

namespace web {

/// A server's side of the endpoints: it makes a ticket of each request, waits for the verdict, and answers.
/// Safe to use from any thread.
class Reception {
 public:
  Reception(sluice::Host& host, const Settings& settings, Gate& gate);
  Reception(const Reception&) = delete;
  Reception& operator=(const Reception&) = delete;
  ~Reception();

  /// False if no endpoint has the request's path. Throws a Refusal for a request that is not carried out.
  bool serve(Exchange& exchange);
  /// The server is about to close its connections. Requests that can still be undone are, and their callers are told.
  void close() { closing_ = true; }

 private:
  Ticket receive(Exchange& exchange, const Endpoint& endpoint, const std::vector<std::string>& segments);
  void forget_reply(const std::string& key);

  sluice::Host& host_;
  const Settings& settings_;
  Gate& gate_;
  Directory& directory_;
  std::atomic<bool> closing_ = false;
};

}  // namespace web
