#include <sluice/plugin.hpp>
#include <sluice/rights.hpp>
#include <sluice/settings.hpp>

#include "commands.hpp"
#include "connection.hpp"
#include "dial.hpp"
#include "receiver.hpp"
#include "sender.hpp"

namespace amqp {
namespace {

/// RabbitMQ has several addresses for one queue, and the two ends need not use the same.
std::string place_of(const std::string& address) {
  for (const std::string_view prefix : {"/queue/", "/queues/", "/amq/queue/"}) {
    if (address.starts_with(prefix)) {
      return bridge::word_for(address.substr(prefix.size()));
    }
  }
  return bridge::word_for(address);
}

/// RabbitMQ makes a queue for /queue/NAME. Where only stock clients receive, nobody would ever empty it.
std::string if_it_exists(const std::string& address) {
  return address.starts_with("/queue/") ? "/amq" + address : address;
}

struct Broker {
  static constexpr bridge::Scheme scheme{"amqp", 5672, 5671};
  static constexpr bridge::Naming naming{"/queue/sluice.", '.', place_of, if_it_exists};

  std::string virtual_host;
  AddressType address_type = AddressType::queue;

  Identity identity(const std::string& client) const { return {client, virtual_host, address_type}; }
  /// The addresses of receipts are queues, even where those of the data are topics.
  Identity identity_for_receipts(const std::string& client) const {
    return {client, virtual_host, address_type == AddressType::topic ? AddressType::queue : address_type};
  }

  template <class T>
  static void describe(sluice::Spec<T>& spec) {
    spec.param("VirtualHost", &Broker::virtual_host)
        .help("The host name that is given to the broker, if not that of Url. For RabbitMQ, `vhost:NAME`.");
    spec.param("AddressType", &Broker::address_type)
        .choices({"QUEUE", "TOPIC", "ANY"})
        .help("What the broker is told that the addresses are, which Artemis goes by. With ANY, it is told nothing.");
  }

  /// What an address means is the broker's own affair.
  static void check_address(const std::string& /*address*/) {}
};

class Sender : public bridge::Sender, public Broker {
 public:
  static void describe(sluice::Spec<Sender>& spec) {
    spec.name("SLUICE_AMQP_SENDER").summary("Sends the messages of local queues to an AMQP 1.0 broker.");
    bridge::Sender::describe(spec);
    Broker::describe(spec);
  }

  void configure(sluice::Host& host) { bridge::Sender::configure(host, scheme, naming, check_address); }

 private:
  std::unique_ptr<bridge::Link> open(const std::string& client) override {
    return std::make_unique<Connection>(*this, dial(*this, *source_), identity(client));
  }

  std::unique_ptr<bridge::Link> open_for_receipts(const std::string& client, bridge::Intake wanted) override {
    return std::make_unique<Connection>(*this, dial(*this, *source_), identity_for_receipts(client), std::move(wanted));
  }
};

class Receiver : public bridge::Receiver, public Broker {
 public:
  static void describe(sluice::Spec<Receiver>& spec) {
    spec.name("SLUICE_AMQP_RECEIVER").summary("Takes messages from an AMQP 1.0 broker, and queues them.");
    bridge::Receiver::describe(spec);
    Broker::describe(spec);
    spec.param("Shared", &Receiver::shared_)
        .help("Says that other hosts take from these addresses too, so that this one does not wait for what they got.");
  }

  void configure(sluice::Host& host) {
    bridge::Receiver::configure(scheme, naming, check_address);
    if (shared_) {
      warn_of_split_files(host);
    }
  }

 private:
  std::unique_ptr<bridge::Link> open(const std::string& client) override {
    return std::make_unique<Connection>(*this, dial(*this, *source_), identity(client), intake());
  }

  std::unique_ptr<bridge::Link> open_for_receipts(const std::string& client, bridge::Intake wanted) override {
    return std::make_unique<Connection>(*this, dial(*this, *source_), identity_for_receipts(client), std::move(wanted));
  }

  bool is_shared(const std::string& /*address*/) const override { return shared_; }

  // Hosts that take from one queue divide its messages, whether they say so or not.
  std::string group_of(const std::string& address) const override {
    const bool has_queue_of_its_own =
        address_type == AddressType::topic || address.starts_with("/exchange/") || address.starts_with("/topic/");
    return has_queue_of_its_own && !shared_ ? "" : place_of(address);
  }

  bool shared_ = false;
};

}  // namespace
}  // namespace amqp

SLUICE_PLUGIN(plugin) {
  sluice::need_host_process(plugin, "it runs the host's commands");
  sluice::declare_no_settings(plugin);
  plugin.add<amqp::Sender>();
  plugin.add<amqp::Receiver>();
  bridge::add_commands<amqp::Broker>(plugin);
}
