#pragma once

#include "base/blame.hpp"
#include "work/transaction.hpp"

namespace sluice::core {

/// What the steps of a run have asked for, should it fail.
struct FailurePolicy {
  sluice_failure_action when_invalid = SLUICE_FAILURE_PARK;
  sluice_failure_action when_failed = SLUICE_FAILURE_RETRY;
  std::string dead_letter_queue{};
};

/// A sender who waits for the outcome. See sluice/extensions/callers.h.
struct WaitingSender {
  std::string input_id;
  std::function<void(ErrorKind, std::string_view reason)> refuse;
  std::string caught{};         ///< The reason that a Catch was last given.
  std::string caught_public{};  ///< What the sender may be told of that.
};

/// The file, message or tick that a run works on, as it came. Steps change their frame and never this, so that each
/// flow starts from the same input, and the error store gets it whole. For one thread.
class Input {
 public:
  explicit Input(Transaction& transaction) : body(transaction.engine().bodies), transaction_(transaction) {}

  /// Makes the thing of this name the input. False if another run has it, or its removal is still under way.
  bool claim(std::string_view name);
  /// Makes the next message of a queue the input, and stages its removal. False if there is none.
  bool take(std::string_view queue, QueueCursors& cursors);
  /// Stages that removal again, after the transaction was undone.
  void take_again();
  void identify(std::string_view name, std::string_view version);
  /// The adapter has had its say. From now on the input can be given another name, but not exchanged.
  void fix() { fixed_ = true; }
  /// Fails if it is too late for the adapter's call of this name.
  void require_unfixed(std::string_view call) const;

  const InputLabel& label() const { return label_; }
  const Key& key() const { return label_.key; }
  /// True once a failure counts against the input, and no longer against its source.
  bool is_identified() const { return identified_; }
  /// Its queue lets nothing go before it.
  bool is_strictly_ordered() const { return strictly_ordered_; }

  sluice_kind kind = SLUICE_KIND_EVENT;
  Headers headers;  ///< As the trigger had them.
  Body body;
  bool loaded = false;             ///< False while the adapter has still to read the body.
  Headers headers_of_read{};       ///< Those that the adapter set when it read the body.
  bool is_unreadable = false;      ///< The adapter has failed to read it, or its stored body is damaged.
  bool is_known_sound = false;     ///< Its stored body has been checked.
  std::optional<Message> message;  ///< If it came from a queue.
  bool accepts_expired = false;    ///< `take` is to give a message that has expired, and not to park it.
  FailurePolicy policy;
  std::optional<WaitingSender> caller;
  std::string id;  ///< Empty until somebody asks for it. See work/occasions.cpp.
  /// If this says so of a key, the claim is refused, so that the adapter need not look at that input again.
  std::function<bool(const Key&)> still_waits;
  std::string failure;  ///< Why it is being set aside, for the adapter. Empty if it is not.

 private:
  void forget() noexcept;
  /// Parks a message that is damaged or has expired, and frees its key.
  void park_unfit(const Message& unfit);

  Transaction& transaction_;
  InputLabel label_;
  bool identified_ = false;
  bool strictly_ordered_ = false;
  bool fixed_ = false;
};

}  // namespace sluice::core
