#include "idempotency.hpp"

#include <fmt/format.h>
#include <sluice/extensions/occasions.h>

#include <chrono>
#include <sluice/clocks.hpp>
#include <sluice/record_codec.hpp>
#include <sluice/sha256.hpp>
#include <vector>

namespace sluice::http {
namespace {

constexpr std::string_view sent_prefix = "http/sent/";
constexpr std::string_view round_note = "http/round";

/// Longer than servers remember a key.
constexpr std::chrono::milliseconds memory = std::chrono::days(7);

/// What is kept of an input that has been sent, if another like it may come.
struct Sent {
  std::int64_t time = 0;
  std::uint64_t count = 0;

  void fields(auto& each) { each(time, count); }
};

/// Each input tidies the records whose ids begin as its own does, so nothing has to go through them all.
void forget_old_neighbours(Run& run, const std::string& own_key, std::int64_t now) {
  for (const std::string& key : run.state_keys(own_key.substr(0, sent_prefix.size() + 4))) {
    const std::string record = key == own_key ? "" : run.state(key);
    if (!record.empty() && decode_record<Sent>(record).time < now - memory.count()) {
      run.set_state(key, "");
    }
  }
}

/// A polled URL gives "open", "closed" and "open" again. The third input has the id of the first, and the server would
/// drop it as a repeat. So this counts the inputs of one id. The count commits with the run, and so stays the same for
/// as long as attempts fail.
std::string round_of(Run& run, const std::string& input) {
  if (run.note(round_note).empty()) {
    const std::string key = std::string(sent_prefix) + input;
    const std::string record = run.state(key);
    const Sent sent{settled_time(run.host()), record.empty() ? 1 : decode_record<Sent>(record).count + 1};
    forget_old_neighbours(run, key, sent.time);
    run.set_state(key, encode_record(sent));
    run.set_note(round_note, std::to_string(sent.count));
  }
  return std::string(run.note(round_note));
}

/// Some servers take nothing but a UUID. Version 8 is the one for a UUID that is made in one's own way.
std::string as_uuid(const std::string& digits) {
  return fmt::format("{}-{}-8{}-a{}-{}", digits.substr(0, 8), digits.substr(8, 4), digits.substr(12, 3),
                     digits.substr(15, 3), digits.substr(18, 12));
}

struct Occasion {
  std::string input;
  std::string place;
  bool may_recur = false;

  explicit Occasion(const Run& run) {
    const auto& occasions = extension<sluice_occasions_api>(run.host(), SLUICE_OCCASIONS);
    abi::call(occasions.input, run.handle(), abi::into(input), &may_recur);
    abi::call(occasions.place, run.handle(), abi::into(place));
  }
};

/// A query can give other rows at the next attempt, so that the first item is another one. Under the old key the server
/// would drop it, and the run would call it done. So a request that says something else is no repeat.
std::string digest_of(const Request& request) {
  Sha256 hash;
  hash.add(make_record(request.method, request.target));
  const std::uint64_t size = request.body != nullptr ? request.body->size() : 0;
  std::vector<char> buffer(std::min<std::uint64_t>(size, 1U << 18U));
  for (std::uint64_t done = 0; done < size; done += buffer.size()) {
    hash.add(request.body->read(done, buffer));
  }
  return hash.finish();
}

}  // namespace

std::string occasion_of(const Run& run) {
  const Occasion occasion(run);
  return make_record(occasion.input, occasion.place);
}

std::string idempotency_key(Run& run, const Request& request, std::uint64_t page) {
  const Occasion occasion(run);
  const std::string round = occasion.may_recur ? round_of(run, occasion.input) : "1";
  return as_uuid(sha256_hex(make_record(occasion.input, round, occasion.place, page, digest_of(request))));
}

}  // namespace sluice::http
