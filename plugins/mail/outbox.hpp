#pragma once

#include <sluice/run.hpp>

#include "letter.hpp"

namespace mail {

/// Letters that wait to be sent. Each is three things in the store, which commit with its run or are undone with it: a
/// state key with its headers and its recipients, a queue with its content, and an intent that names those two.
///
/// The key and the queue are removed as soon as the server has taken the letter. After a crash the host repeats many
/// intents, and all but the one that was under way then find nothing to send.
struct Outbox {
  static constexpr std::string_view name = "mail.outbox";

  static void add(sluice::Run& run, const Letter& letter, const sluice::Body& content);

  static void complete(sluice::Host& host, sluice::Intents& intents);
  /// Removes the letters whose intents an operator has discarded.
  static void sweep(sluice::Host& host, const sluice::Sweep& sweep);
};

}  // namespace mail
