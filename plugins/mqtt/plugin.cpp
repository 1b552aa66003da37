#include <algorithm>
#include <sluice/plugin.hpp>
#include <sluice/rights.hpp>
#include <sluice/settings.hpp>

#include "client.hpp"
#include "commands.hpp"
#include "receiver.hpp"
#include "sender.hpp"

namespace mqtt {
namespace {

bool is_utf8(const std::string& text) {
  return mosquitto_validate_utf8(text.data(), static_cast<int>(text.size())) == MOSQ_ERR_SUCCESS;
}

void warn_of_overlaps(const sluice::Host& host, const std::vector<std::string>& filters) {
  for (auto one = filters.begin(); one != filters.end(); ++one) {
    const auto other = std::find_if(one + 1, filters.end(), [&](const auto& filter) { return overlap(*one, filter); });
    if (other != filters.end()) {
      host.log(sluice::LogLevel::warning,
               *one + " and " + *other +
                   " overlap in part. A broker may send a copy for each, and a message without an "
                   "id is then stored twice; give one of them a receiver of its own");
    }
  }
}

struct Broker {
  static constexpr bridge::Scheme scheme{"mqtt", 1883, 8883};
  // A filter that begins with a wildcard matches no topic that begins with '$', so no stock client sees a receipt.
  static constexpr bridge::Naming naming{"$sluice/", '/', unshared, [](const std::string& topic) { return topic; }};

  Version version = Version::automatic;
  Session session;
  Session session_of_receipts;

  template <class T>
  static void describe(sluice::Spec<T>& spec) {
    spec.param("MqttVersion", &Broker::version)
        .choices({"AUTO", "5", "3.1.1"})
        .help(
            "3.1.1 carries only bodies: no id, headers, priority or expiry. AUTO uses it if the broker refuses 5, "
            "but sends no message that would lose headers or its expiry.");
  }
};

// The Broker comes first, so that its sessions outlast the links.
class Sender : public Broker, public bridge::Sender {
 public:
  static void describe(sluice::Spec<Sender>& spec) {
    spec.name("SLUICE_MQTT_SENDER").summary("Publishes the messages of local queues to an MQTT broker, with QoS 1.");
    bridge::Sender::describe(spec);
    Broker::describe(spec);
  }

  void configure(sluice::Host& host) {
    bridge::Sender::configure(host, scheme, naming, [](const std::string& topic) {
      if (!is_utf8(topic) || mosquitto_pub_topic_check(topic.c_str()) != MOSQ_ERR_SUCCESS) {
        throw sluice::invalid(sluice::in_quotes(topic) + " is not a topic to publish to, which has no + or #");
      }
    });
  }

 private:
  std::unique_ptr<bridge::Link> open(const std::string& client) override {
    session.version = version;
    session.watch(*source_, url + ' ' + client);
    return std::make_unique<Client>(*this, client, session);
  }

  std::unique_ptr<bridge::Link> open_for_receipts(const std::string& client, bridge::Intake wanted) override {
    return std::make_unique<Client>(*this, client, session_of_receipts, std::move(wanted));
  }
};

class Receiver : public Broker, public bridge::Receiver {
 public:
  static void describe(sluice::Spec<Receiver>& spec) {
    spec.name("SLUICE_MQTT_RECEIVER").summary("Subscribes to topics of an MQTT broker, and queues what comes.");
    spec.details("Hosts share the messages of an address that begins with `$share/GROUP/`.");
    bridge::Receiver::describe(spec);
    Broker::describe(spec);
  }

  void configure(sluice::Host& host) {
    bridge::Receiver::configure(scheme, naming, [](const std::string& filter) {
      if (!is_utf8(filter) || mosquitto_sub_topic_check(filter.c_str()) != MOSQ_ERR_SUCCESS) {
        throw sluice::invalid(sluice::in_quotes(filter) + " is not a topic filter; + is a whole level, and # the last");
      }
    });
    std::vector<std::string> filters;
    std::ranges::transform(routes_, std::back_inserter(filters), [](const auto& one) { return one.address.example(); });
    if (std::ranges::any_of(filters, [&](const std::string& filter) { return is_shared(filter); })) {
      warn_of_split_files(host);
    }
    warn_of_overlaps(host, subscriptions_for(filters).wanted);
  }

  void poll(bool due) {
    bridge::Receiver::poll(due);
    session.save();
  }

 private:
  std::unique_ptr<bridge::Link> open(const std::string& client) override {
    session.version = version;
    session.watch(*source_, url + ' ' + client);
    return std::make_unique<Client>(*this, client, session, intake());
  }

  std::unique_ptr<bridge::Link> open_for_receipts(const std::string& client, bridge::Intake wanted) override {
    return std::make_unique<Client>(*this, client, session_of_receipts, std::move(wanted));
  }

  bool is_shared(const std::string& filter) const override { return unshared(filter) != filter; }

  std::string group_of(const std::string& filter) const override {
    return is_shared(filter) ? bridge::word_for(filter) : "";
  }
};

}  // namespace
}  // namespace mqtt

SLUICE_PLUGIN(plugin) {
  sluice::need_host_process(plugin, "it runs the host's commands");
  sluice::declare_no_settings(plugin);
  mosquitto_lib_init();
  plugin.add<mqtt::Sender>();
  plugin.add<mqtt::Receiver>();
  bridge::add_commands<mqtt::Broker>(plugin);
}
