#include "reception.hpp"

#include <sluice/record.hpp>
#include <sluice/sha256.hpp>

namespace web {
namespace {

constexpr std::size_t longest_key = 255;
constexpr std::size_t most_query_parameters = 100;

/// Steps take parameters from headers. So what a caller sends gets a prefix that no parameter has, and a name that an
/// expression can spell: X-GitHub-Event becomes http_x_github_event.
std::string header_name(std::string_view prefix, std::string_view name) {
  std::string spelled(prefix);
  for (const char letter : sluice::lower(name)) {
    const bool is_plain = (letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9');
    spelled += is_plain ? letter : '_';
  }
  return spelled;
}

void add_query(sluice::Headers& headers, std::string query) {
  std::ranges::replace(query, '+', ' ');
  const auto pairs = sluice::split(query, "&");
  if (pairs.size() > most_query_parameters) {
    throw Refusal(400, "the query has more than 100 parameters");
  }
  for (const std::string& pair : pairs) {
    const auto equals = std::min(pair.find('='), pair.size());
    const std::string name = header_name("query_", decode_url_part(pair.substr(0, equals)));
    const std::string value = decode_url_part(pair.substr(std::min(equals + 1, pair.size())));
    // That is where RFC 6750 lets a client put its token.
    if (name != "query_access_token") {
      const sluice::Header* earlier = headers.find(name);
      headers.set({name, earlier != nullptr ? earlier->value + ',' + value : value});
    }
  }
}

sluice::Headers headers_for_run(const Exchange& exchange, const Endpoint& endpoint,
                                const std::vector<std::string>& segments) {
  sluice::Headers headers{{"HttpMethod", exchange.method}, {"HttpPath", exchange.path}};
  if (const auto type = exchange.headers.get("Content-Type"); !type.empty()) {
    headers.set({"ContentType", std::string(type)});
  }
  for (const sluice::Header& value : endpoint.path.values_in(segments)) {
    headers.set({header_name("path_", value.name), value.value});
  }
  add_query(headers, exchange.query);
  for (const std::string& name : sluice::split(endpoint.settings.passed_headers, ", ")) {
    if (const sluice::Header* header = exchange.headers.find(name)) {
      headers.set({header_name("http_", name), header->value});
    }
  }
  return headers;
}

/// Empty if the request has none. A GET changes nothing, and should not be given an old answer.
std::string idempotency_key(const Exchange& exchange, const EndpointSettings& settings, const Upload& upload) {
  const std::string given(exchange.headers.get(settings.header_of_key()));
  if (given.size() > longest_key) {
    throw Refusal(400, "an idempotency key may have 255 bytes at most");
  }
  if (exchange.method == "GET") {
    return "";
  }
  // Stripe sends no key, but each of its events has an id in the body.
  const bool is_known_by_body = settings.signature == Admission::Signature::stripe && settings.key_header.empty();
  return is_known_by_body ? upload.digest() : given;
}

}  // namespace

Reception::Reception(sluice::Host& host, const Settings& settings, Gate& gate)
    : host_(host), settings_(settings), gate_(gate), directory_(host.shared<Directory>()) {
  ++directory_.servers;
}

Reception::~Reception() { --directory_.servers; }

Ticket Reception::receive(Exchange& exchange, const Endpoint& endpoint, const std::vector<std::string>& segments) {
  const EndpointSettings& own = endpoint.settings;
  const std::string caller = own.identify(exchange, gate_);
  sluice::Headers headers = headers_for_run(exchange, endpoint, segments);
  Ticket ticket{Upload(exchange, std::min(own.max_body_size, settings_.max_body_size), host_.home() / "var")};
  own.verify(exchange, ticket.upload);
  ticket.id = sluice::random_token();
  ticket.name = exchange.method + ' ' + exchange.path;
  ticket.headers = std::move(headers);
  ticket.headers.set({"Caller", caller});
  ticket.headers.set({"CallerAddress", exchange.client});
  ticket.headers.set({"TransactionId", ticket.id});
  if (const std::string key = idempotency_key(exchange, own, ticket.upload); !key.empty()) {
    ticket.key = sluice::sha256_hex(sluice::make_record(endpoint.name, caller, key));
    ticket.fingerprint = sluice::sha256_hex(sluice::make_record(ticket.name, exchange.query, ticket.upload.digest()));
  }
  ticket.deadline = Clock::now() + own.timeout;
  return ticket;
}

/// If this fails, the reply is left to expire.
void Reception::forget_reply(const std::string& key) {
  try {
    host_.transact([&](sluice::Run& run) { forget_answer(run, key); });
  } catch (const sluice::Error& error) {
    host_.log(sluice::LogLevel::warning, std::string("a reply that has been sent is not removed yet: ") + error.what());
  }
}

bool Reception::serve(Exchange& exchange) {
  std::vector<std::string> segments = sluice::split(exchange.path, "/");
  std::ranges::transform(segments, segments.begin(), decode_url_part);
  const auto endpoint = directory_.find(exchange, segments);
  if (!endpoint) {
    return false;
  }
  // A reply may echo what the caller has sent. A browser must not run that as a page of the console's own site.
  exchange.response_headers.set({"Content-Security-Policy", "sandbox; default-src 'none'; frame-ancestors 'none'"});
  Ticket ticket = receive(exchange, *endpoint, segments);
  const std::string id = ticket.id;
  const bool has_key = !ticket.key.empty();
  const Verdict verdict = endpoint->line.wait(
      std::move(ticket), [&] { return exchange.has_left(); }, [&] { return closing_.load(); });
  exchange.response_headers.set({"Sluice-Transaction-Id", verdict.transaction.empty() ? id : verdict.transaction});
  if (verdict.refusal) {
    throw Refusal(*verdict.refusal);
  }
  if (verdict.is_repeat) {
    exchange.response_headers.set({"Idempotent-Replayed", "true"});
  }
  send_answer(host_, exchange, verdict.answer);
  if (!has_key && !verdict.answer.queue.empty()) {
    forget_reply(id);
  }
  return true;
}

}  // namespace web
