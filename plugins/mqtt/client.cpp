#include "client.hpp"

#include <fcntl.h>
#include <linux/tcp.h>
#include <mqtt_protocol.h>
#include <netinet/in.h>
#include <openssl/x509.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <utility>

namespace mqtt {
namespace {

using bridge::Clock;
using bridge::Verdict;

// The library takes no less.
constexpr std::chrono::seconds shortest_keep_alive{5};

const char* or_null(const std::string& text) { return text.empty() ? nullptr : text.c_str(); }

/// The library writes each packet by itself. Corked, they share TCP segments.
void cork(int socket, int on) { ::setsockopt(socket, IPPROTO_TCP, TCP_CORK, &on, sizeof on); }

/// At most as many as have been read from the connection.
std::uint64_t bytes_read(int socket) {
  tcp_info info{};
  socklen_t size = sizeof info;
  int unread = 0;
  if (::getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &size) != 0 || ::ioctl(socket, FIONREAD, &unread) != 0) {
    throw sluice::system_error("measure", "the connection");
  }
  return info.tcpi_bytes_received - std::min<std::uint64_t>(info.tcpi_bytes_received, static_cast<unsigned>(unread));
}

Verdict verdict_of(int reason) {
  switch (reason) {
    case MQTT_RC_SUCCESS:
      return Verdict::confirmed;
    case MQTT_RC_NO_MATCHING_SUBSCRIBERS:
    case MQTT_RC_NOT_AUTHORIZED:
      return Verdict::unrouted;
    case MQTT_RC_IMPLEMENTATION_SPECIFIC:
    case MQTT_RC_TOPIC_NAME_INVALID:
    case MQTT_RC_PACKET_TOO_LARGE:
    case MQTT_RC_PAYLOAD_FORMAT_INVALID:
      return Verdict::refused;
    default:
      return Verdict::deferred;
  }
}

}  // namespace

std::string unshared(const std::string& filter) {
  constexpr std::string_view prefix = "$share/";
  const auto slash = filter.find('/', prefix.size());
  return filter.starts_with(prefix) && slash != std::string::npos ? filter.substr(slash + 1) : filter;
}

Client::Client(const bridge::Account& account, const std::string& id, Subscriptions subscriptions)
    : Link(account, subscriptions.largest_body),
      subscriptions_(std::move(subscriptions)),
      keep_alive_(std::max(std::chrono::ceil<std::chrono::seconds>(account.timeout), shortest_keep_alive)),
      client_(mosquitto_new(id.c_str(), subscriptions_.filters.empty(), this), mosquitto_destroy) {
  if (!client_) {
    throw sluice::system_error("make", "the MQTT client " + sluice::in_quotes(id));
  }
  check(mosquitto_threaded_set(client_.get(), true));
  check(mosquitto_int_option(client_.get(), MOSQ_OPT_PROTOCOL_VERSION, MQTT_PROTOCOL_V5));
  check(mosquitto_int_option(client_.get(), MOSQ_OPT_TCP_NODELAY, 1));
  set_callbacks();
  log_in();
  connect();
}

template <auto member, class... Arguments>
void Client::call(mosquitto* /*client*/, void* self, Arguments... arguments) {
  Client& client = *static_cast<Client*>(self);
  try {
    (client.*member)(arguments...);
  } catch (...) {
    client.failure_ = std::current_exception();
  }
}

void Client::set_callbacks() {
  mosquitto_connect_v5_callback_set(client_.get(), call<&Client::on_connect>);
  mosquitto_subscribe_callback_set(client_.get(), call<&Client::on_subscribe>);
  mosquitto_publish_v5_callback_set(client_.get(), call<&Client::on_publish>);
  mosquitto_message_v5_callback_set(client_.get(), call<&Client::on_message>);
  mosquitto_log_callback_set(client_.get(), call<&Client::on_log>);
}

void Client::log_in() {
  const bridge::Account& login = account();
  check(mosquitto_username_pw_set(client_.get(), or_null(login.user), or_null(login.password)));
  if (!login.tls) {
    return;
  }
  // Without this, OpenSSL would ask the terminal.
  const auto no_passphrase = [](char*, int, int, void*) { return 0; };
  if (mosquitto_tls_set(client_.get(), or_null(login.ca_file),
                        login.ca_file.empty() ? X509_get_default_cert_dir() : nullptr, or_null(login.certificate_file),
                        or_null(login.key_file), no_passphrase) != MOSQ_ERR_SUCCESS) {
    throw sluice::unavailable("cannot read CaFile, CertificateFile or KeyFile");
  }
}

void Client::connect() {
  const auto seconds = static_cast<int>(keep_alive_ / std::chrono::seconds(1));
  if (!subscriptions_.filters.empty()) {
    check(mosquitto_int_option(client_.get(), MOSQ_OPT_RECEIVE_MAXIMUM, subscriptions_.most_in_flight));
    mosquitto_property* list = nullptr;
    check(mosquitto_property_add_int32(&list, MQTT_PROP_SESSION_EXPIRY_INTERVAL, UINT32_MAX));
    const Properties properties(list);
    // Only the call that blocks takes properties. Without a host it fails at once, but keeps them for the next one.
    mosquitto_connect_bind_v5(client_.get(), nullptr, account().port, seconds, nullptr, list);
  }
  check(mosquitto_connect_async(client_.get(), account().server.c_str(), account().port, seconds));
  ::fcntl(socket(), F_SETFD, FD_CLOEXEC);
}

void Client::check(int code) {
  if (failure_) {
    std::rethrow_exception(failure_);
  }
  if (code != MOSQ_ERR_SUCCESS) {
    throw sluice::unavailable(complaint_.empty() ? mosquitto_strerror(code) : complaint_);
  }
}

void Client::send(std::size_t ticket, const std::string& address, const sluice::Envelope& envelope,
                  std::string_view body) {
  // The library allocates thrice for each property. Blocks that were freed a moment ago are by far the cheapest.
  properties_.reset();
  properties_ = to_properties(envelope);
  int id = 0;
  const int code = mosquitto_publish_v5(client_.get(), &id, address.c_str(), static_cast<int>(body.size()), body.data(),
                                        1, false, properties_.get());
  if (code == MOSQ_ERR_OVERSIZE_PACKET) {
    throw sluice::invalid("it is larger than the broker takes; MessageSegmentSize splits a file");
  }
  check(code);
  tickets_[id] = ticket;
}

// The library stops after one confirmation if that lets it queue another message.
void Client::read() {
  const std::size_t held = arrivals.size();
  std::size_t known = 0;
  do {
    known = receipts.size();
    check(mosquitto_loop_read(client_.get(), 1));
  } while (receipts.size() > known);
  if (!subscriptions_.filters.empty() && arrivals.size() == held) {
    weigh_partial_message();
  }
}

// The library tells nothing of a packet until it has all of it. MQTT's own Maximum Packet Size is of no use: the broker
// would drop the message.
void Client::weigh_partial_message() {
  constexpr std::uint64_t sign_of_life = 64;
  const std::uint64_t total = bytes_read(socket());
  if (!partial_since_ || total < *partial_since_ + sign_of_life) {
    partial_since_ = total;
  }
  admits_part(total - *partial_since_);
}

void Client::write() {
  // By now the broker may have given up. It would send again what is stored, so that must not be forgotten.
  if (silent_since_ && Clock::now() - *silent_since_ > keep_alive_ / 2) {
    throw sluice::unavailable("messages have waited too long for room in their queue");
  }
  if (!may_write()) {
    return;
  }
  silent_since_.reset();
  for (const Delivery& delivery : std::exchange(owed_, {})) {
    subscriptions_.unacknowledged->erase(delivery);
  }
  check(mosquitto_loop_misc(client_.get()));
  check(socket() < 0 ? MOSQ_ERR_KEEPALIVE : MOSQ_ERR_SUCCESS);
  if (mosquitto_want_write(client_.get())) {
    cork(socket(), 1);
    check(mosquitto_loop_write(client_.get(), 1));
    cork(socket(), 0);
  }
}

void Client::acknowledge_next() {
  if (const auto delivery = held_.front()) {
    subscriptions_.unacknowledged->insert(*delivery);
    owed_.push_back(*delivery);
  }
  held_.pop_front();
}

void Client::on_connect(int reason, int flags, const mosquitto_property* properties) {
  if (reason != MQTT_RC_SUCCESS) {
    throw sluice::unavailable(std::string("the broker refuses the connection: ") + mosquitto_reason_string(reason));
  }
  // Each message would be put into words for the log.
  mosquitto_log_callback_set(client_.get(), nullptr);
  if (std::uint16_t seconds = 0;
      mosquitto_property_read_int16(properties, MQTT_PROP_SERVER_KEEP_ALIVE, &seconds, false) != nullptr &&
      seconds > 0) {
    keep_alive_ = std::chrono::seconds(seconds);
  }
  if (std::uint16_t most = 0;
      mosquitto_property_read_int16(properties, MQTT_PROP_RECEIVE_MAXIMUM, &most, false) != nullptr && most > 0) {
    quota_ = most;
  }
  if (subscriptions_.filters.empty()) {
    ready_ = true;
    return;
  }
  if (const bool resumed = (flags & 1) != 0; !resumed) {
    subscriptions_.unacknowledged->clear();
  }
  std::vector<char*> filters;
  std::ranges::transform(subscriptions_.filters, std::back_inserter(filters), [](auto& one) { return one.data(); });
  check(mosquitto_subscribe_multiple(client_.get(), nullptr, static_cast<int>(filters.size()), filters.data(), 1,
                                     MQTT_SUB_OPT_SEND_RETAIN_NEW, nullptr));
}

void Client::on_subscribe(int /*id*/, int count, const int* granted) {
  for (std::size_t place = 0; place < static_cast<std::size_t>(count); ++place) {
    if (granted[place] != 1) {
      throw sluice::unavailable("the broker refuses to send " + subscriptions_.filters.at(place) +
                                " with QoS 1: " + mosquitto_reason_string(granted[place]));
    }
  }
  ready_ = true;
}

void Client::on_publish(int id, int reason, const mosquitto_property* /*properties*/) {
  if (const auto sent = tickets_.extract(id)) {
    const Verdict verdict = verdict_of(reason);
    receipts.push_back(
        {sent.mapped(), verdict,
         verdict == Verdict::confirmed ? "" : std::string("the broker answers: ") + mosquitto_reason_string(reason)});
  }
}

void Client::on_message(const mosquitto_message* message, const mosquitto_property* properties) {
  const auto matches = [&](const std::string& filter) {
    bool result = false;
    mosquitto_topic_matches_sub(unshared(filter).c_str(), message->topic, &result);
    return result;
  };
  const std::vector<std::string>& filters = subscriptions_.filters;
  if (filters.empty()) {
    throw sluice::unavailable("the broker sends messages that were not asked for");
  }
  partial_since_.reset();
  if (!admits(static_cast<std::uint64_t>(message->payloadlen))) {
    dropped_ = true;
    return;
  }
  bridge::Arrival arrival;
  arrival.body.assign(static_cast<const char*>(message->payload), static_cast<std::size_t>(message->payloadlen));
  read_properties(properties, arrival);
  arrival.envelope.headers.set({"MqttTopic", message->topic});
  if (const auto route = std::ranges::find_if(filters, matches); route != filters.end()) {
    arrival.route = static_cast<std::size_t>(route - filters.begin());
  } else {
    arrival.fault = "no Address matches its topic; the broker still has an earlier subscription of this ClientId";
  }
  std::optional<Delivery> delivery;
  if (arrival.envelope.id.empty() && message->qos > 0) {
    delivery.emplace(message->mid, std::hash<std::string>()(arrival.body));
  }
  if (delivery && subscriptions_.unacknowledged->contains(*delivery)) {
    owed_.push_back(*delivery);
    return;
  }
  held_.push_back(delivery);
  arrivals.push_back(std::move(arrival));
  silent_since_ = silent_since_.value_or(Clock::now());
}

void Client::on_log(int level, const char* text) {
  if (level == MOSQ_LOG_ERR && complaint_.empty()) {
    complaint_ = text;
  }
}

}  // namespace mqtt
