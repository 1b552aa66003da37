// Parcels on their way to the sites.
//
// A body is stored once, and each site that is to get it has a Due that points there. A site is sent one piece at a
// time, and only while it is in touch. So a site that is offline costs no copy, here or at the broker.
#pragma once

#include "office/sites.hpp"

namespace sluice::fleet {

/// One message for many sites.
struct Send {
  std::uint64_t number = 0;
  std::string name{};
  std::string to{};
  std::int64_t time = 0;
  std::uint64_t size = 0;
  bool is_control = false;
  std::string envelope{};
  std::uint64_t sites = 0;
  std::uint64_t waiting = 0;

  void fields(auto& each) { each(number, name, to, time, size, is_control, envelope, sites, waiting); }

  static constexpr const char* prefix = "fleet/send/";
  static std::string key_of(std::uint64_t number) { return prefix + padded(number); }
  std::string body_queue() const { return "$fleet/sent/" + std::to_string(number); }
};

/// How far one site is with one send.
struct Receipt {
  enum class State : std::uint8_t { due, received, site_removed, refused };

  State state = State::due;
  std::int64_t time = 0;
  std::string refusal{};

  void fields(auto& each) { each(state, time, refusal); }

  static std::string prefix_of(std::uint64_t send) { return "fleet/receipt/" + padded(send) + '/'; }
};

/// A parcel that one site is still to get: a send, or else an order.
struct Due {
  std::string parcel{};
  std::uint64_t send = 0;
  Order order{};
  std::string body_queue{};  ///< Empty if it has no body.

  void fields(auto& each) { each(parcel, send, order, body_queue); }

  static constexpr const char* prefix = "fleet/due/";
  static std::string prefix_of(const std::string& site) { return prefix + site + '/'; }
};

/// Stages a message for the sites that `send.to` names. `send` also needs its name and `is_control`.
Send send_to_sites(Run& run, Send send, const Envelope& message, const Body& body);
/// Makes the message a signed control message for one site.
Envelope sign_as_control(const Host& host, const std::string& site, Envelope message, const Body& body);
/// Stages an order behind all that the site is still to get, and gives the key of its Due.
std::string add_order(Run& run, const std::string& site, const Order& order, const std::string& body_queue);
/// For a site that is removed.
void drop_dues(Run& run, const std::string& site, const Now& now);
/// Forgets a few sends that every site has, and that are older than KeepFor.
void forget_old_sends(Run& run, const Now& now);

/// Each call may change the site, which the caller must then save.
class Courier {
 public:
  Courier(Run& run, const Now& now, const signing::Key& key) : run_(run), now_(now), key_(key) {}

  /// Whether `start` would send anything to a site whose first Due has this key.
  static bool has_work(const Now& now, const Site& site, const std::string& first_due);

  /// Sends the first piece of the site's next parcel, or the last piece again if its answer is overdue.
  void start(Site& site);
  void hear(Site& site, const Progress& progress);

 private:
  void send_piece(Site& site, const Due& due);

  Run& run_;
  const Now& now_;
  const signing::Key& key_;
};

}  // namespace sluice::fleet
