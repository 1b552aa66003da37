// libmosquitto has no way to acknowledge a message by hand: it queues the PUBACK as it reads the message. But a client
// that is declared threaded writes only when it is told to, and this one does not write while it holds arrivals.
#pragma once

#include <mosquitto.h>

#include <set>
#include <unordered_map>

#include "link.hpp"
#include "properties.hpp"

namespace mqtt {

/// Messages without an id that are stored, but were not acknowledged because others had to wait for room. The broker
/// will send each again under its packet id, which with a hash of the message is how it is known here.
using Unacknowledged = std::set<std::pair<int, std::size_t>>;

struct Subscriptions {
  std::vector<std::string> filters;  ///< By route.
  std::uint16_t most_in_flight = 0;
  std::uint64_t largest_body = 0;
  Unacknowledged* unacknowledged = nullptr;
};

/// The filter without `$share/GROUP/`.
std::string unshared(const std::string& filter);

class Client : public bridge::Link {
 public:
  /// With subscriptions, the broker keeps a session for the client for good.
  Client(const bridge::Account& account, const std::string& id, Subscriptions subscriptions = {});

  bool ready() const override { return ready_; }
  int socket() const override { return mosquitto_socket(client_.get()); }
  std::chrono::milliseconds patience() const override { return keep_alive_ / 4; }
  bool wants_to_write() override { return may_write() && mosquitto_want_write(client_.get()); }
  bool has_room() const override { return tickets_.size() < 2 * quota_; }

  void send(std::size_t ticket, const std::string& address, const sluice::Envelope& envelope,
            std::string_view body) override;

 private:
  using Delivery = Unacknowledged::value_type;

  void read() override;
  void write() override;
  void acknowledge_next() override;

  bool may_write() const { return arrivals.empty() && !dropped_; }
  /// For a read that has completed no message.
  void weigh_partial_message();

  void set_callbacks();
  void log_in();
  void connect();
  /// Throws if the library, or a callback that it made, has failed.
  void check(int code);

  /// Calls a member for the library, which no exception may cross.
  template <auto member, class... Arguments>
  static void call(mosquitto* client, void* self, Arguments... arguments);

  void on_connect(int reason, int flags, const mosquitto_property* properties);
  void on_subscribe(int id, int count, const int* granted);
  void on_publish(int id, int reason, const mosquitto_property* properties);
  void on_message(const mosquitto_message* message, const mosquitto_property* properties);
  void on_log(int level, const char* text);

  Subscriptions subscriptions_;
  std::chrono::milliseconds keep_alive_;
  bool ready_ = false;
  std::size_t quota_ = UINT16_MAX;              // How many unconfirmed messages the broker takes.
  Properties properties_;                       // Of the last message that was sent.
  bool dropped_ = false;                        // The library has queued the PUBACK for a message that was too large.
  std::optional<std::uint64_t> partial_since_;  // How many bytes had been read when a message began to come.
  std::exception_ptr failure_;
  std::string complaint_;                         // The library's first.
  std::unordered_map<int, std::size_t> tickets_;  // By packet id.
  std::deque<std::optional<Delivery>> held_;      // For each arrival.
  std::vector<Delivery> owed_;                    // Their PUBACKs go out with the next write.
  std::optional<bridge::Clock::time_point> silent_since_;
  std::unique_ptr<mosquitto, decltype(&mosquitto_destroy)> client_;
};

}  // namespace mqtt
