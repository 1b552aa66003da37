#pragma once

#include "../upload.hpp"
#include "answer.hpp"

namespace web {

/// What is to be told to a caller.
struct Verdict {
  std::optional<Refusal> refusal{};
  Answer answer{};
  std::string transaction{};  ///< The TransactionId of the run that has given the answer.
  bool is_repeat = false;
};

/// For a request whose run may yet turn out to have committed.
inline Refusal not_known() {
  return {504, "it is not known yet whether the request has been carried out", "not_known"};
}

/// A request that has been admitted and has come whole. Its connection's thread makes it, and then waits in a Line.
struct Ticket {
  Upload upload;
  std::string id{};
  std::string name{};  ///< For the history.
  sluice::Headers headers{};
  std::string key{};          ///< A digest of the endpoint, the caller and the idempotency key; empty without one.
  std::string fingerprint{};  ///< What a repeat has in common with the first request.
  Clock::time_point deadline{};
};

}  // namespace web
