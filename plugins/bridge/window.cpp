// How a sender sends messages for the first time.
#include <fmt/format.h>

#include <algorithm>
#include <sluice/bridge_mark.hpp>
#include <sluice/clocks.hpp>
#include <sluice/limits.hpp>
#include <sluice/savepoint.hpp>
#include <sluice/time.hpp>
#include <utility>

#include "sender.hpp"

namespace bridge {
namespace {

using namespace std::chrono_literals;

/// A bad line breaks under any message now and then. So many times in a row under one, that is taken for the cause.
constexpr std::size_t hang_ups_of_a_culprit = 5;
/// If the broker hangs up on more messages in a row, it is their address that it objects to.
constexpr std::size_t most_culprits = 3;
/// The history names the messages of a window for one address unless there are more, which only a backlog has.
constexpr std::size_t most_named = 100;

}  // namespace

/// What one run has taken.
struct Sender::Window {
  struct Sent {
    Lane::Key key;
    std::string address;
    Name name;
    Stream* stream = nullptr;  ///< These three only with receipts.
    Number number = 0;
    std::optional<Copy> copy{};
    std::optional<Answer> answer{};

    bool is_confirmed() const { return answer && answer->verdict == Verdict::confirmed; }
  };

  Lane& lane;
  Clock::time_point began = Clock::now();
  std::size_t taken = 0;
  std::size_t parked = 0;
  std::uint64_t bytes = 0;
  std::vector<Sent> sent{};                      ///< By ticket.
  std::vector<Lane::Key> settled{};              ///< Those that an earlier run had sent.
  std::map<Lane*, std::uint64_t> sidetracked{};  ///< How many went to each siding.
  std::string body{};                            ///< Of the message in hand.
  bool hung_up = false;
};

bool Sender::send_window(sluice::Run& run, Lane& lane) {
  Window window{lane};
  window.sent.reserve(lane.window);
  sluice::Savepoint before(run);
  const bool is_whole = cross(run, window) && std::ranges::all_of(window.sent, &Window::Sent::is_confirmed);
  if (!is_whole) {
    before.undo();
    suspect(window);
    remember_answers(window);
  }
  keep_copies(run, window);
  if (!is_whole) {
    take_confirmed(run, lane);
    return true;
  }
  lane.pause = {};
  lane.obstacle.clear();
  if (window.taken > 0) {
    conclude(run, window);
    return true;
  }
  lane.answered.clear();
  if (!lane.is_siding()) {
    return false;
  }
  lanes_->remove(run, lane);
  return true;
}

bool Sender::cross(sluice::Run& run, Window& window) {
  const auto note_answers = [&] {
    for (Answer& answer : std::exchange(link_->answers, {})) {
      window.sent.at(answer.ticket).answer = std::move(answer);
    }
  };
  try {
    fill(run, window);
    link_->exchange_until([&] { return link_->answers.size() == window.sent.size(); }, *source_, "a confirmation");
  } catch (...) {
    window.hung_up = link_->hung_up;
    note_answers();
    failure_ = lose_link();
    return false;
  }
  note_answers();
  return true;
}

void Sender::fill(sluice::Run& run, Window& window) {
  constexpr std::size_t between_exchanges = 16;
  const auto visit = [&](sluice::Envelope envelope, const sluice::Body& body) {
    ++window.taken;
    if (window.lane.is_siding()) {
      unfold(envelope);
    }
    if (const std::string refusal = offer(run, window, envelope, body); !refusal.empty()) {
      envelope.headers.remove(stamp_header);
      run.park(window.lane.route->queue, envelope, body, refusal);
      ++window.parked;
    }
  };
  while (window.taken < window.lane.window && window.bytes < byte_limit()) {
    const std::size_t before = window.taken;
    run.take(window.lane.queue, 1, visit);
    if (window.taken == before) {
      break;
    }
    if (window.taken % between_exchanges == 0) {
      link_->exchange();
      link_->exchange_until([&] { return link_->has_room(); }, *source_, "a confirmation");
    }
  }
}

std::string Sender::offer(sluice::Run& run, Window& window, sluice::Envelope& envelope, const sluice::Body& body) {
  Lane& lane = window.lane;
  if (!lane.answered.empty()) {
    if (const auto known = lane.answered.find({envelope.id, envelope.created}); known != lane.answered.end()) {
      window.settled.push_back(known->first);
      return known->second;
    }
  }
  if (body.size() > max_size_) {
    return fmt::format("it has {} bytes, and MaxMessageSize is {}; MessageSegmentSize splits a file", body.size(),
                       max_size_);
  }
  if (lane.is_siding() && envelope.expires != 0 && envelope.expires <= sluice::wall_time()) {
    return "the message expired at " + sluice::format_time(envelope.expires);
  }
  try {
    std::string address = lane.is_siding() ? lane.siding_for : lane.route->address.expand(site_, envelope.headers);
    Lane* siding = lane.is_siding() ? nullptr : lanes_->find_siding(lane, address);
    if (siding == nullptr && lane.has_many_addresses() && !ledger_->obstacle_at(address).empty()) {
      siding = &lanes_->lane_to_hinder(lane, address);
    }
    if (siding == nullptr || siding == &lane) {
      send(run, window, std::move(address), envelope, body);
      return "";
    }
    sluice::Envelope folded = fold(envelope);
    folded.priority = lane.is_sequential ? folded.priority : envelope.priority;
    run.put(siding->queue, folded, body);
    ++window.sidetracked[siding];
    window.bytes += body.size();
    return "";
  } catch (const sluice::Error& error) {
    if (error.kind() == sluice::ErrorKind::unavailable) {
      throw;
    }
    return error.what();
  }
}

void Sender::send(sluice::Run& run, Window& window, std::string address, sluice::Envelope& envelope,
                  const sluice::Body& body) {
  std::string& bytes = window.body;
  bytes.clear();
  body.read([&](std::string_view piece) { bytes += piece; });
  // These two tell of an earlier hop.
  envelope.headers.remove(sluice::bridge_mark);
  envelope.headers.remove(stamp_header);
  Window::Sent sent{{envelope.id, envelope.created}, std::move(address), Name::of(envelope)};
  if (uses_receipts()) {
    // A receiver reads only so many properties. Were the stamp not among them, it would ask for the message for ever.
    if (constexpr std::size_t most = sluice::limits::headers - 4; envelope.headers.size() > most) {
      throw sluice::invalid(fmt::format("it has more than {} headers, which a receiver would not take", most));
    }
    Stream& stream = ledger_->stream_for(sent.address);
    sent.stream = &stream;
    sent.number = stream.next++;
    sent.copy.emplace(run, sent.number, envelope, body, bytes);
    stream.stamp(name_, sent.number, stream.previous).put_on(envelope);
  }
  link_->send(window.sent.size(), sent.address, envelope, bytes);
  if (sent.stream != nullptr) {
    sent.stream->previous = sent.number;
  }
  window.sent.push_back(std::move(sent));
  window.bytes += spend(envelope, bytes);
}

void Sender::keep_copies(sluice::Run& run, const Window& window) {
  std::map<std::string_view, std::vector<const Window::Sent*>> by_address;
  for (const Window::Sent& sent : window.sent) {
    by_address[sent.address].push_back(&sent);
  }
  for (auto& [address, all] : by_address) {
    Stream* const stream = all.front()->stream;
    const bool has_holes = std::erase_if(all, [](const Window::Sent* sent) { return !sent->is_confirmed(); }) > 0;
    Names names;
    std::ranges::for_each(all, [&](const Window::Sent* sent) { names.add(sent->name); });
    const bool itemised = keeps_history && names.size() <= most_named;
    if (itemised) {
      names.tell(run, outcome::at_broker, address);
    } else if (keeps_history) {
      tell_count(run, outcome::at_broker, address, all.size());
    }
    if (stream != nullptr && !all.empty()) {
      const std::int64_t now = sluice::elapsed_time(source_->host());
      BundleWriter writer(run, ledger_->queue_of(*stream), itemised ? ledger_->names_queue_of(*stream) : "", now);
      Numbers numbers;
      for (const Window::Sent* sent : all) {
        writer.add(*sent->copy, sent->name);
        numbers.add(sent->number, sent->number);
        if (sent->copy->has_password()) {
          stream->spares_above = sent->number;
        }
      }
      stream->keep(numbers, writer.finish(), now);
      ledger_->touch(*stream);
      if (has_holes) {
        // The receiver may be waiting for a number that the broker has turned away.
        stream->ask_soon({});
      }
    }
    if (stream != nullptr) {
      stream->previous = std::max(stream->gone, stream->kept.highest());
    }
  }
}

// After a lost connection a window begins with one message, so the one at fault is sooner or later alone on its way.
void Sender::suspect(Window& window) {
  if (!window.hung_up || window.sent.size() != 1 || window.sent.front().answer) {
    return;
  }
  Window::Sent& sent = window.sent.front();
  Lane& lane = lanes_->lane_to_hinder(window.lane, sent.address);
  lane.hang_ups = lane.suspect == sent.key.first ? lane.hang_ups + 1 : 1;
  lane.suspect = sent.key.first;
  Answer& answer = sent.answer.emplace();
  if (lane.hang_ups < hang_ups_of_a_culprit) {
    answer = {0, Verdict::deferred, "the broker has hung up on message " + sent.key.first};
  } else if (lane.culprits < most_culprits) {
    ++lane.culprits;
    lane.pause = {};
    answer = {0, Verdict::refused,
              fmt::format("the broker has hung up {} times when it was sent to {}", lane.hang_ups, sent.address)};
  } else {
    answer = {0, Verdict::unrouted, "the broker hangs up on every message for " + sent.address};
  }
}

void Sender::remember_answers(const Window& window) {
  std::map<Lane*, std::string> hindered;
  for (const Window::Sent& sent : window.sent) {
    if (!sent.answer) {
      continue;
    }
    const Verdict verdict = sent.answer->verdict;
    if (verdict == Verdict::deferred || (verdict == Verdict::unrouted && unrouted_ == Unrouted::wait)) {
      hindered[&lanes_->lane_to_hinder(window.lane, sent.address)] = sent.answer->reason;
    } else {
      window.lane.answered[sent.key] = verdict == Verdict::confirmed ? "" : sent.answer->reason;
    }
  }
  for (auto& [lane, reason] : hindered) {
    lane->hinder(std::move(reason));
  }
}

// A lost connection mostly leaves the first messages of a window confirmed. They go in the commit that keeps their
// copies, or a crash before the link is back would have them sent again.
void Sender::take_confirmed(sluice::Run& run, Lane& lane) {
  std::uint64_t count = 0;
  take_while(run, lane.queue, [&](const Label&, const sluice::Envelope& envelope, const sluice::Body&) {
    const auto known = lane.answered.find({envelope.id, envelope.created});
    if (known == lane.answered.end() || !known->second.empty()) {
      return false;
    }
    lane.answered.erase(known);
    ++count;
    return true;
  });
  if (count == 0) {
    return;
  }
  if (lane.is_siding()) {
    lanes_->set_depth(run, lane, lane.depth - std::min(lane.depth, count));
  }
  lane.hang_ups = lane.culprits = 0;
  if (keeps_history) {
    run.identify(lane.route->queue);
    run.trace(fmt::format("sent {} to {}", count, url));
  }
}

void Sender::conclude(sluice::Run& run, const Window& window) {
  Lane& lane = window.lane;
  std::ranges::for_each(window.settled, [&](const Lane::Key& key) { lane.answered.erase(key); });
  std::uint64_t sidetracked = 0;
  for (const auto& [siding, count] : window.sidetracked) {
    lanes_->set_depth(run, *siding, siding->depth + count);
    sidetracked += count;
  }
  if (lane.is_siding()) {
    lanes_->set_depth(run, lane, lane.depth - std::min<std::uint64_t>(lane.depth, window.taken));
    lane.resumes = Clock::now();
  }
  if (!window.sent.empty()) {
    lane.hang_ups = lane.culprits = 0;
  }
  // A window should cross in about a second, for that is how long it keeps the other routes waiting.
  if (const auto took = Clock::now() - window.began; took > 2s) {
    lane.window = (window.taken + 1) / 2;
  } else if (took < 1s && window.taken == lane.window) {
    lane.window = std::min<std::size_t>(lane.window * 2, max_in_flight_);
  }
  if (!keeps_history && window.parked == 0) {
    return;
  }
  run.identify(lane.route->queue);
  run.trace(fmt::format("sent {} to {}", window.taken - window.parked - sidetracked, url));
  if (sidetracked > 0) {
    run.trace(fmt::format("{} wait for their addresses", sidetracked));
  }
}

}  // namespace bridge
