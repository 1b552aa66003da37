#include "ledger.hpp"

#include <fmt/format.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <sluice/bytes.hpp>
#include <sluice/clocks.hpp>
#include <sluice/deadline.hpp>
#include <sluice/record.hpp>
#include <utility>

#include "former.hpp"

namespace bridge {
namespace {

using std::chrono::milliseconds;

/// A stream without copies is forgotten when it has not been used for this long.
constexpr milliseconds longest_idle = std::chrono::days(90);

/// A command may be reading the key. Other runs would give way to it, but this one has sent messages by now.
void write_state(sluice::Run& run, const std::string& key, std::string_view value) {
  sluice::wait_for_state(run, key, std::chrono::seconds(10));
  run.set_state(key, value);
}

Number first_of(const Numbers& numbers) { return numbers.empty() ? highest_number : numbers.ranges().begin()->first; }

}  // namespace

LedgerNames::LedgerNames(std::string_view plugin, std::string_view adapter)
    : streams(fmt::format("{}/sent/{}/", plugin, word_for(adapter))),
      copies(fmt::format("${}/copies/{}/", plugin, word_for(adapter))),
      names(fmt::format("${}/names/{}/", plugin, word_for(adapter))),
      orders(fmt::format("${}/orders/{}", plugin, word_for(adapter))) {}

std::vector<Stream> LedgerNames::read(sluice::Run& run) const {
  std::vector<Stream> all;
  for (const std::string& key : run.state_keys(streams)) {
    if (const std::string record = run.state(key); !record.empty()) {
      all.emplace_back(Stream::decode(record)).refresh();
    }
  }
  return all;
}

void Order::put(sluice::Run& run, const LedgerNames& names) const {
  sluice::Body body = run.new_body();
  body.append(sluice::make_record(static_cast<int>(verb), address, receiver, since));
  run.put(names.orders, {}, body);
}

Ledger::Ledger(sluice::Source source, std::string_view plugin, CopyLimits limits)
    : source_(source),
      plugin_(plugin),
      names_(plugin, source.name()),
      limits_(limits),
      store_folder_(source.host().home() / "var") {}

void Ledger::load(sluice::Run& run) {
  changed_.clear();
  by_id_.clear();
  streams_.clear();
  for (Stream& stored : names_.read(run)) {
    Stream& stream = streams_[stored.address];
    stream = std::move(stored);
    stream.is_from_earlier_life = true;
    stream.open();
    by_id_[stream.id] = &stream;
  }
  for (const std::string& former : former_adapters(run, plugin_ + "/sent/")) {
    clear_up_after(run, former);
  }
}

void Ledger::clear_up_after(sluice::Run& run, const std::string& former) const {
  const LedgerNames names(plugin_, former);
  const std::int64_t now = sluice::elapsed_time(source_.host());
  // Its own limits have gone with it, so the usual ones hold.
  const CopyLimits usual;
  std::uint64_t awaited = 0;
  for (const Stream& stream : names.read(run)) {
    const milliseconds limit = stream.groups.empty() ? usual.max_copy_age : usual.max_absence;
    if (!stream.wanted.empty() && now - stream.used <= limit.count()) {
      awaited += stream.wanted.count();
      continue;
    }
    for (const std::string& queue : {names.copies + stream.id, names.names + stream.id}) {
      run.take(queue, UINT64_MAX, [](const sluice::Envelope&, const sluice::Body&) {});
    }
    tell_count(run, outcome::no_receipt, stream.address, stream.wanted.count());
    write_state(run, names.streams + stream.id, "");
  }
  if (awaited > 0) {
    source_.host().log(sluice::LogLevel::warning,
                       fmt::format("the sender {} is no longer configured, and has left copies without a receipt: {}. "
                                   "Only a sender of that name can send them again",
                                   former, awaited));
  }
}

Stream& Ledger::stream_for(const std::string& address) {
  const auto [entry, is_new] = streams_.try_emplace(address);
  Stream& stream = entry->second;
  if (is_new) {
    stream.id = sluice::lower_hex(sluice::random_bytes(6));
    stream.address = address;
    stream.used = sluice::elapsed_time(source_.host());
    stream.open();
    by_id_[stream.id] = &stream;
  }
  return stream;
}

void Ledger::begin(sluice::Run& run, const std::vector<Receipt>& receipts) {
  const std::int64_t now = sluice::elapsed_time(source_.host());
  std::set<Stream*> told;
  for (const Receipt& receipt : receipts) {
    if (const auto known = by_id_.find(receipt.stream); known != by_id_.end()) {
      told.insert(known->second);
      if (known->second->note(receipt, now)) {
        touch(*known->second);
      }
    }
  }
  for (Stream* stream : told) {
    stream->refresh();
  }
  run.take(names_.orders, UINT64_MAX, [&](const sluice::Envelope&, const sluice::Body& body) {
    const std::string record = body.text(sluice::Body::all);
    sluice::RecordReader reader(record);
    obey({static_cast<Order::Verb>(reader.number<int>()), std::string(reader.text()), std::string(reader.text()),
          reader.number()});
  });
}

void Ledger::obey(const Order& order) {
  for (auto& [address, stream] : streams_) {
    if (!order.address.empty() && order.address != address) {
      continue;
    }
    if (order.verb == Order::Verb::resend) {
      stream.by_hand = stream.wanted;
      stream.by_hand_since = order.since;
    } else {
      stream.forget([&](const std::string& receiver, const Member&) { return receiver == order.receiver; });
    }
    stream.refresh();
    touch(stream);
  }
}

void Ledger::finish(sluice::Run& run) {
  const std::int64_t now = sluice::elapsed_time(source_.host());
  for (auto& [address, stream] : streams_) {
    if (stream.kept.empty()) {
      continue;
    }
    forget_absent(stream, now);
    if (changed_.contains(&stream)) {
      settle(run, stream, stream.kept.highest(first_of(stream.wanted) - 1));
    }
    trim_by_age(run, stream, now);
  }
  make_room(run, now);
  save(run, now);
}

void Ledger::trim_by_age(sluice::Run& run, Stream& stream, std::int64_t now) {
  const auto gives_way = [&](const Bundle& bundle) {
    if (bundle.last <= stream.settled) {
      return bundle.last <= stream.spares_above || now - bundle.time >= limits_.max_spare_age.count();
    }
    return stream.groups.empty() && now - bundle.time > limits_.max_copy_age.count();
  };
  // The first copy stands for its bundle, so that the queue is read only when something may go.
  if (gives_way({.last = first_of(stream.kept), .time = stream.oldest})) {
    trim(run, stream, gives_way);
  }
}

void Ledger::forget_absent(Stream& stream, std::int64_t now) {
  if (stream.wanted.empty() || now - stream.oldest < limits_.max_absence.count()) {
    return;
  }
  const auto names = stream.forget(
      [&](const std::string&, const Member& member) { return now - member.heard >= limits_.max_absence.count(); });
  if (!names.empty()) {
    source_.host().log(sluice::LogLevel::warning,
                       fmt::format("{}: no more receipts for {} are awaited from {}, which may lack messages",
                                   source_.name(), stream.address, fmt::join(names, ", ")));
    stream.refresh();
    touch(stream);
  }
}

void Ledger::settle(sluice::Run& run, Stream& stream, Number last) {
  if (last <= stream.settled) {
    return;
  }
  Names names;
  Numbers named;
  take_while(run, names_queue_of(stream), [&](const Label& label, const sluice::Envelope&, const sluice::Body& body) {
    const Bundle bundle = Bundle::of(label);
    if (bundle.last > last) {
      last = std::min(last, bundle.first - 1);
      return false;
    }
    if (!stream.wanted.has_any(bundle.first, bundle.last) && stream.kept.has_any(bundle.first, bundle.last)) {
      names.add_encoded(body.text(sluice::Body::all));
      named.add(bundle.first, bundle.last);
    }
    return true;
  });
  Numbers span = stream.kept.among({1, last});
  span.remove(0, stream.settled);
  if (limits_.keeps_history) {
    names.tell(run, outcome::received_there, stream.address);
    tell_count(run, outcome::received_there, stream.address, span.without(stream.wanted).without(named).count());
  }
  stream.settled = std::max(stream.settled, last);
}

void Ledger::trim(sluice::Run& run, Stream& stream, const GivesWay& gives_way) {
  Number last = 0;
  const auto goes = [&](const Label& label, const sluice::Envelope&, const sluice::Body&) {
    const Bundle bundle = Bundle::of(label);
    if (!gives_way(bundle)) {
      stream.oldest = bundle.time;
      return false;
    }
    last = bundle.last;
    stream.bytes -= std::min(stream.bytes, bundle.bytes);
    return true;
  };
  if (take_while(run, queue_of(stream), goes)) {
    // If any numbers are left, an operator has deleted their copies, or the host has found them damaged.
    last = std::max(last, stream.kept.highest());
    stream.bytes = 0;
  }
  if (last == 0) {
    return;
  }
  settle(run, stream, last);
  const std::uint64_t given_up = stream.wanted.among({1, last}).count();
  tell_count(run, outcome::no_receipt, stream.address, given_up);
  stream.no_receipt += given_up;
  stream.received += stream.kept.among({1, last}).count() - given_up;
  stream.kept.remove(0, last);
  stream.gone = std::max(stream.gone, last);
  stream.refresh();
  touch(stream);
}

std::uint64_t Ledger::drop_spares(sluice::Run& run, std::uint64_t total, std::uint64_t most) {
  std::multimap<std::int64_t, Stream*> by_age;
  for (auto& [address, stream] : streams_) {
    if (total > most && first_of(stream.kept) <= stream.settled) {
      by_age.emplace(stream.oldest, &stream);
    }
  }
  for (auto entry = by_age.begin(); entry != by_age.end() && total > most; ++entry) {
    Stream& stream = *entry->second;
    const std::uint64_t others = total - stream.bytes;
    trim(run, stream,
         [&](const Bundle& bundle) { return bundle.last <= stream.settled && others + stream.bytes > most; });
    total = others + stream.bytes;
  }
  return total;
}

// Copies never take more of the disk than they leave free, less a margin.
std::uint64_t Ledger::room() const {
  constexpr std::uint64_t margin = std::uint64_t{64} << 20U;
  struct statvfs disk {};
  if (::statvfs(store_folder_.c_str(), &disk) != 0) {
    return limits_.max_copy_bytes;
  }
  const std::uint64_t free = std::uint64_t{disk.f_bavail} * disk.f_frsize;
  return std::min(limits_.max_copy_bytes, free - std::min(free, margin));
}

// Spares give way early. Then follow the copies that no known host awaits, the oldest first. If that is not enough,
// addresses wait instead.
void Ledger::make_room(sluice::Run& run, std::int64_t now) {
  std::uint64_t total = 0;
  for (const auto& [address, stream] : streams_) {
    total += stream.bytes;
  }
  const std::uint64_t most = total > 0 ? room() : 0;
  total = drop_spares(run, total, most / 4);
  const auto may_give_way = [](const Stream& stream) { return stream.groups.empty() && stream.bytes > 0; };
  while (total > most) {
    std::optional<std::int64_t> oldest;
    for (const auto& [address, stream] : streams_) {
      oldest = may_give_way(stream) ? std::min(oldest.value_or(INT64_MAX), stream.oldest) : oldest;
    }
    if (!oldest) {
      break;
    }
    const std::int64_t cutoff = *oldest + std::max<std::int64_t>(now - *oldest, 0) / 8;
    for (auto& entry : streams_) {
      Stream& stream = entry.second;
      if (total > most && may_give_way(stream) && stream.oldest <= cutoff) {
        const std::uint64_t others = total - stream.bytes;
        trim(run, stream, [&](const Bundle& bundle) { return bundle.time <= cutoff && others + stream.bytes > most; });
        total = others + stream.bytes;
      }
    }
  }
  is_full_ = total > most;
}

void Ledger::save(sluice::Run& run, std::int64_t now) {
  for (const Stream* stream : std::exchange(changed_, {})) {
    write_state(run, names_.streams + stream->id, stream->encode());
  }
  std::erase_if(streams_, [&](const auto& entry) {
    const Stream& stream = entry.second;
    const milliseconds limit =
        stream.groups.empty() ? std::max<milliseconds>(2 * limits_.max_copy_age, std::chrono::days(2)) : longest_idle;
    if (!stream.kept.empty() || now - stream.used <= limit.count()) {
      return false;
    }
    write_state(run, names_.streams + stream.id, "");
    by_id_.erase(stream.id);
    return true;
  });
}

std::string Ledger::obstacle_at(const std::string& address) const {
  const auto known = is_full_ ? streams_.find(address) : streams_.end();
  if (known == streams_.end() || known->second.groups.empty() || known->second.wanted.empty()) {
    return "";
  }
  std::vector<std::string> names = known->second.awaited();
  names.resize(std::min<std::size_t>(names.size(), 5));
  return fmt::format("copies fill MaxCopyBytes or the disk, and receipts are awaited from {}", fmt::join(names, ", "));
}

Ledger::Totals Ledger::totals() const {
  Totals totals;
  for (const auto& [address, stream] : streams_) {
    totals.at_broker += stream.wanted.count();
    totals.received_there += stream.received_there();
    totals.no_receipt += stream.no_receipt;
    totals.bytes += stream.bytes;
  }
  return totals;
}

}  // namespace bridge
