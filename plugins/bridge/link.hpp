// What a protocol provides: one connection that never blocks. The adapter's worker drives it, so nothing here is shared
// between threads, and destroying a link acknowledges nothing.
#pragma once

#include <deque>
#include <sluice/adapter.hpp>

#include "account.hpp"

namespace bridge {

using Clock = std::chrono::steady_clock;

enum class Verdict {
  confirmed,
  refused,   ///< This message will never be taken.
  unrouted,  ///< The broker has nowhere to put what is sent to that address.
  deferred,  ///< The broker takes nothing for that address now.
};

/// The broker's answer to one message.
struct Receipt {
  std::size_t ticket = 0;
  Verdict verdict = Verdict::confirmed;
  std::string reason{};
};

struct Arrival {
  std::size_t route = 0;
  sluice::Envelope envelope{};
  std::string body{};
  std::string fault{};  ///< Why it must be parked, if it must.
};

class Link {
 public:
  Link(const Account& account, std::uint64_t largest_body) : account_(account), largest_body_(largest_body) {}
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  virtual ~Link() = default;

  /// Logged in and, for a receiver, subscribed.
  virtual bool ready() const = 0;
  virtual int socket() const = 0;

  /// Hands a message over, for which a receipt with this ticket will come. Invalid if the protocol cannot carry it.
  virtual void send(std::size_t ticket, const std::string& address, const sluice::Envelope& envelope,
                    std::string_view body) = 0;

  /// False while the link holds all that it can send soon. More would only wait in memory, and go cold there.
  virtual bool has_room() const { return true; }

  /// Lets the broker forget the first `count` arrivals, which are durable now, and removes them.
  void acknowledge(std::size_t count);

  /// Reads and writes what it can at once. False if there was nothing to read. Unavailable once the connection is lost.
  bool exchange(std::chrono::milliseconds wait = {});

  /// Exchanges until `done`. Unavailable if the source stops, or if Timeout passes without a receipt.
  void exchange_until(const std::function<bool()>& done, const sluice::Source& source, std::string_view awaited);

  /// The longest that the link may go without an exchange, or the broker would give it up.
  virtual std::chrono::milliseconds patience() const = 0;
  virtual bool wants_to_write() = 0;

  std::vector<Receipt> receipts;
  std::deque<Arrival> arrivals;
  /// What follows the arrivals is larger than the link takes. It reads no more, so the broker keeps that message.
  bool blocked = false;

 protected:
  const Account& account() const { return account_; }

  /// Blocks the link if a body of this size is too large.
  bool admits(std::uint64_t body_size);
  /// The same for a message that is still coming, by its bytes so far with all that the protocol adds.
  bool admits_part(std::uint64_t bytes);

  virtual void read() = 0;
  /// Also sends a sign of life if one is due, and notices a broker that has fallen silent.
  virtual void write() = 0;
  virtual void acknowledge_next() = 0;

 private:
  const Account& account_;
  std::uint64_t largest_body_;  // Of a message that comes.
};

}  // namespace bridge
