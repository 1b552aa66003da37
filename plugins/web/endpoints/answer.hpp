// What a flow answers its caller, and how that is kept for a request that is repeated.
#pragma once

#include <optional>
#include <sluice/run.hpp>

#include "../exchange.hpp"

namespace web {

/// Notes of a run: that a caller waits for it, and the Answer that a <Reply> has given. A Try undoes notes.
inline constexpr std::string_view caller_note = "web/caller";
inline constexpr std::string_view answer_note = "web/answer";

struct Answer {
  int status = 200;
  std::string type{};
  std::string headers{};  ///< A record of names and values in turn.
  std::string body{};
  std::string queue{};  ///< If the body is large, it is the only message on this queue of the plugin's own.

  void fields(auto& each) { each(status, type, headers, body, queue); }

  /// A large body is staged on a new queue.
  void set_body(sluice::Run& run, const sluice::Body& content);
};

/// An answer in the state. It commits with its run, so a repeat finds both or neither.
struct KeptAnswer {
  std::int64_t expires = 0;   ///< By the running clock.
  std::string fingerprint{};  ///< That of the request.
  std::string transaction{};
  std::string answer{};  ///< An encoded Answer.

  void fields(auto& each) { each(expires, fingerprint, transaction, answer); }
};

// `key` is hexadecimal.

/// One that has expired is forgotten instead.
std::optional<KeptAnswer> find_answer(sluice::Run& run, const std::string& key);
void keep_answer(sluice::Run& run, const std::string& key, const KeptAnswer& kept);
void forget_answer(sluice::Run& run, const std::string& key);
/// Forgets those that have expired, among a 256th of them.
void forget_old_answers(sluice::Host& host, std::uint8_t share);

/// Sends an answer whose run has committed.
void send_answer(sluice::Host& host, Exchange& exchange, const Answer& answer);

}  // namespace web
