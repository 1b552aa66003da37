#include "outbox.hpp"

#include <fmt/format.h>

#include <sluice/metrics.hpp>
#include <sluice/record_codec.hpp>

#include "smtp.hpp"

namespace mail {
namespace {

/// It is not the server's URL: if an operator corrects that, the letters that wait go to the new one.
constexpr std::string_view endpoint = "the mail server";
constexpr std::string_view key_prefix = "mail/letter/";

std::string key_of(std::string_view name) { return std::string(key_prefix).append(name); }
std::string queue_of(std::string_view name) { return '$' + key_of(name); }

void remove_letter(sluice::Run& run, std::string_view name) {
  run.set_state(key_of(name), "");
  run.take(queue_of(name), 1, [](const sluice::Envelope&, const sluice::Body&) {});
}

/// Sends a letter, and gives those of its recipients who have not got it.
std::vector<Refusal> hand_over(sluice::Host& host, SmtpClient& client, std::string_view name, const Letter& letter) {
  std::optional<std::vector<Refusal>> refusals;
  host.transact([&](sluice::Run& run) {
    run.browse(queue_of(name), 1, [&](const sluice::Envelope&, const sluice::Body& content) {
      refusals = client.send(letter, [&](std::uint64_t offset, std::size_t length) {
        std::string bytes;
        content.read([&](std::string_view piece) { bytes += piece; }, offset, length);
        return bytes;
      });
    });
  });
  if (!refusals) {
    throw sluice::invalid("the letter's content is no longer in the store");
  }
  return *std::move(refusals);
}

void send_letter(sluice::Host& host, SmtpClient& client, std::string_view name, std::optional<sluice::Error>& outage) {
  std::optional<Letter> letter;
  host.transact([&](sluice::Run& run) { letter = sluice::decode_if_any<Letter>(run.state(key_of(name))); });
  if (!letter) {
    return;
  }
  std::vector<Refusal> refusals;
  try {
    refusals = hand_over(host, client, name, *letter);
  } catch (const sluice::Error& error) {
    if (error.kind() == sluice::ErrorKind::unavailable) {
      outage = error;
    }
    throw;
  }
  const bool some_have_it = refusals.size() < letter->recipients.size();
  if (some_have_it) {
    host.crash_point("mailed");
    sluice::counter(host, "sent_total", "E-mails of flows that the server accepted.").add();
    letter->recipients.clear();
    std::ranges::transform(refusals, std::back_inserter(letter->recipients), &Refusal::address);
    host.transact([&](sluice::Run& run) {
      refusals.empty() ? remove_letter(run, name) : run.set_state(key_of(name), sluice::encode_record(*letter));
    });
  }
  if (!refusals.empty()) {
    const std::string reason = "it did not go to " + describe_refusals(refusals);
    throw std::ranges::all_of(refusals, &Refusal::is_permanent) ? sluice::invalid(reason) : sluice::unavailable(reason);
  }
}

}  // namespace

void Outbox::add(sluice::Run& run, const Letter& letter, const sluice::Body& content) {
  const std::string staged = run.staging_name(name, endpoint, "letters");
  const std::size_t others = letter.recipients.size() - 1;
  const std::string summary = fmt::format("mail {} to {}{}", letter.id, letter.recipients.front(),
                                          others > 0 ? fmt::format(" and {} more", others) : "");
  run.put(queue_of(staged), {}, content);
  run.set_state(key_of(staged), sluice::encode_record(letter));
  run.add_intent(name,
                 {.endpoint = endpoint, .target = "mail:letters/" + staged, .staged = staged, .summary = summary});
  run.trace(summary);
}

void Outbox::complete(sluice::Host& host, sluice::Intents& intents) {
  // To break off a letter that the server is just taking would have it sent twice, so a stop allows it a moment.
  auto last_running = std::chrono::steady_clock::now();
  SmtpClient client(account_of_site(host), [&] {
    const auto now = std::chrono::steady_clock::now();
    if (!host.stopping()) {
      last_running = now;
    }
    return now - last_running > std::chrono::seconds(3);
  });
  std::optional<sluice::Error> outage;
  intents.each([&](const sluice::Intent& intent) {
    if (!outage && host.stopping()) {
      outage = sluice::unavailable("the host is stopping");
    }
    if (!outage) {
      send_letter(host, client, intent.staged, outage);
    }
  });
  // The host then keeps all of them, and tries again after one back-off, and not after one for each letter.
  if (outage) {
    throw sluice::Error(*outage);
  }
}

void Outbox::sweep(sluice::Host& host, const sluice::Sweep& sweep) {
  host.transact([&](sluice::Run& run) {
    for (const std::string& key : run.state_keys(key_prefix)) {
      if (const std::string letter = key.substr(key_prefix.size()); sweep.abandoned(letter)) {
        remove_letter(run, letter);
      }
    }
  });
}

}  // namespace mail
