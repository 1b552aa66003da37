#include "answer.hpp"

#include <sluice/bytes.hpp>
#include <sluice/clocks.hpp>
#include <sluice/posix.hpp>
#include <sluice/record_codec.hpp>

namespace web {
namespace {

constexpr std::string_view kept_prefix = "web/answer/";
constexpr std::uint64_t most_in_state = std::uint64_t{32} << 10U;

std::string state_key(const std::string& key) { return std::string(kept_prefix) + key; }

struct Spool {
  sluice::Descriptor file;
  std::optional<std::uint64_t> size;
};

/// A slow client must not keep a unit of work open, so it is sent a copy.
Spool copy_of_body(sluice::Host& host, const std::string& queue) {
  Spool spool;
  std::string cause = "it has expired";
  try {
    host.transact([&](sluice::Run& run) {
      spool = {sluice::open_file(host.home() / "var", O_TMPFILE | O_RDWR, 0600), std::nullopt};
      run.browse(queue, 1, [&](const sluice::Envelope&, const sluice::Body& body) {
        body.copy_to(spool.file.get());
        spool.size = body.size();
      });
    });
  } catch (const sluice::Error& error) {
    cause = error.what();
    spool.size.reset();
  }
  if (!spool.size || ::lseek(spool.file.get(), 0, SEEK_SET) != 0) {
    host.log(sluice::LogLevel::error, "cannot read the body of a reply: " + cause);
    throw Refusal(500, "the request has been carried out, but its reply cannot be read", "reply_lost");
  }
  return spool;
}

}  // namespace

void Answer::set_body(sluice::Run& run, const sluice::Body& content) {
  if (content.size() <= most_in_state) {
    body = content.text(most_in_state);
    return;
  }
  queue = "$web/reply/" + sluice::random_token();
  run.put(queue, {}, content);
}

std::optional<KeptAnswer> find_answer(sluice::Run& run, const std::string& key) {
  const std::string record = run.state(state_key(key));
  if (record.empty()) {
    return std::nullopt;
  }
  auto kept = sluice::decode_record<KeptAnswer>(record);
  if (kept.expires < sluice::running_time(run.host())) {
    forget_answer(run, key);
    return std::nullopt;
  }
  return kept;
}

void keep_answer(sluice::Run& run, const std::string& key, const KeptAnswer& kept) {
  run.set_state(state_key(key), sluice::encode_record(kept));
}

void forget_answer(sluice::Run& run, const std::string& key) {
  const std::string record = run.state(state_key(key));
  if (record.empty()) {
    return;
  }
  const auto answer = sluice::decode_record<Answer>(sluice::decode_record<KeptAnswer>(record).answer);
  if (!answer.queue.empty()) {
    run.take(answer.queue, 1, [](const sluice::Envelope&, const sluice::Body&) {});
  }
  run.set_state(state_key(key), "");
}

void forget_old_answers(sluice::Host& host, std::uint8_t share) {
  const std::string prefix = state_key(sluice::lower_hex(std::string(1, static_cast<char>(share))));
  host.transact([&](sluice::Run& run) {
    for (const std::string& key : run.state_keys(prefix)) {
      find_answer(run, key.substr(kept_prefix.size()));
    }
  });
}

void send_answer(sluice::Host& host, Exchange& exchange, const Answer& answer) {
  const Spool spool = answer.queue.empty() ? Spool{} : copy_of_body(host, answer.queue);
  for (sluice::RecordReader headers(answer.headers); !headers.done();) {
    const std::string name(headers.text());
    exchange.response_headers.set({name, std::string(headers.text())});
  }
  if (!spool.size) {
    return exchange.respond(answer.status, answer.type, answer.body);
  }
  exchange.respond(answer.status, answer.type, *spool.size,
                   [&](const Sink& sink) { sluice::read_all(spool.file.get(), "a reply", sink); });
}

}  // namespace web
