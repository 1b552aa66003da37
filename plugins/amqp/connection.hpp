#pragma once

#include <proton/connection_driver.h>

#include <map>
#include <set>
#include <sluice/posix.hpp>

#include "codec.hpp"

namespace amqp {

struct Intake {
  std::vector<std::string> addresses{};  ///< By route.
  std::uint32_t credit = 0;              ///< For each.
  std::uint64_t largest_body = 0;
};

struct Identity {
  std::string container;
  std::string virtual_host;
};

/// An AMQP 1.0 connection. Each address has a session of its own, because RabbitMQ answers a bad one by ending that.
class Connection : public bridge::Link {
 public:
  Connection(const bridge::Account& account, sluice::Descriptor socket, const Identity& identity, Intake intake = {});

  bool ready() const override { return opened_ && attached_ == inlets_.size(); }
  int socket() const override { return socket_.get(); }
  std::chrono::milliseconds patience() const override;
  bool wants_to_write() override { return pn_connection_driver_write_buffer(&driver_).size > 0; }

  void send(std::size_t ticket, const std::string& address, const sluice::Envelope& envelope,
            std::string_view body) override;

 private:
  struct Driver : pn_connection_driver_t {
    Driver();
    Driver(const Driver&) = delete;
    Driver& operator=(const Driver&) = delete;
    ~Driver() { pn_connection_driver_destroy(this); }
  };

  /// The way to one address.
  struct Outlet {
    pn_session_t* session = nullptr;
    pn_link_t* sender = nullptr;
    std::set<std::size_t> unanswered{};
  };

  using Outlets = std::map<std::string, Outlet>;

  void read() override;
  void write() override;
  void acknowledge_next() override;

  void secure();
  pn_session_t* new_session();
  std::string new_link_name();
  pn_link_t* attach_receiver(pn_session_t* session, const std::string& address);
  Outlet& outlet_for(const std::string& address);
  Outlets::iterator outlet_of(pn_session_t* session);

  void dispatch();
  void on_attach(pn_link_t* link);
  void on_end(pn_session_t* session, pn_condition_t* condition);
  void on_outcome(pn_delivery_t* delivery);
  void on_transfer(pn_delivery_t* delivery);

  sluice::Descriptor socket_;
  Driver driver_;
  Codec codec_;
  std::string container_;
  Intake intake_;
  bool opened_ = false;
  std::uint64_t links_made_ = 0;
  std::vector<pn_link_t*> inlets_;  // By route.
  std::size_t attached_ = 0;
  std::deque<pn_delivery_t*> held_;  // For each arrival.
  Outlets outlets_;
};

}  // namespace amqp
