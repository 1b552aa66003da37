#include "work/outages.hpp"

#include <sluice/record.hpp>
#include <utility>

#include "store/state_table.hpp"

namespace sluice::core {
namespace {

constexpr std::string_view outage_prefix = "$outage/";
constexpr Milliseconds save_interval = std::chrono::minutes(1);
constexpr Milliseconds slow_to_fail{500};
constexpr Milliseconds longest_left_alone = std::chrono::minutes(5);

}  // namespace

Outages::Standing Outages::meet(const std::string& key, const Meeting& meeting) {
  const std::scoped_lock lock(mutex_);
  load();
  const std::int64_t now = store_.clock().elapsed();
  for (auto old = outages_.begin(); old != outages_.end();) {
    if (old->second.forgotten_at < now) {
      save(old->first, nullptr);
      old = outages_.erase(old);
    } else {
      ++old;
    }
  }
  const auto [entry, is_new] = outages_.try_emplace(key, Outage{.since = now});
  Outage& outage = entry->second;
  const Milliseconds left = meeting.give_up_after - Milliseconds(now - outage.since);
  const bool was_given_up = std::exchange(outage.is_given_up, left <= Milliseconds());
  outage.forgotten_at = now + meeting.memory.count();
  if (!meeting.reason.empty()) {
    outage.reason = meeting.reason;
    if (outage.is_given_up && meeting.took > slow_to_fail) {
      outage.left_alone_until = now + std::min(10 * meeting.took, longest_left_alone).count();
    }
  }
  if (is_new || was_given_up != outage.is_given_up || now - outage.saved_at > save_interval.count()) {
    outage.saved_at = now;
    save(key, &outage);
  }
  return {left, outage.reason};
}

void Outages::end(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  if (outages_.erase(key) != 0) {
    save(key, nullptr);
  }
}

bool Outages::is_left_alone(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  const auto found = outages_.find(key);
  return found != outages_.end() && store_.clock().elapsed() < found->second.left_alone_until;
}

bool Outages::is_empty() {
  const std::scoped_lock lock(mutex_);
  load();
  return outages_.empty();
}

void Outages::load() {
  if (is_loaded_) {
    return;
  }
  const std::int64_t now = store_.clock().elapsed();
  store_.read([&](Database& database) {
    each_state(database, outage_prefix, [&](const std::string& key, const std::string& value) {
      RecordReader fields(value);
      Outage outage{.since = fields.number(), .forgotten_at = fields.number(), .is_given_up = fields.number() != 0};
      // Input was waiting when the host stopped. That nobody has met the outage since does not show that it is over.
      if (!outage.is_given_up) {
        outage.forgotten_at += now - fields.number();
      }
      outages_.emplace(key.substr(outage_prefix.size()), std::move(outage));
    });
  });
  is_loaded_ = true;
}

void Outages::save(const std::string& key, const Outage* outage) {
  const std::string value = outage != nullptr ? make_record(outage->since, outage->forgotten_at,
                                                            outage->is_given_up ? 1 : 0, outage->saved_at)
                                              : "";
  try {
    store_.write([&](Database& database) { write_state(database, std::string(outage_prefix) + key, value); });
  } catch (const Error&) {
    // The outage may be this very disk. The clock then runs in memory, and after a restart the input waits longer.
  }
}

void OutageFindings::note_failure(std::string key) {
  working_.erase(key);
  met_.insert(std::move(key));
}

void OutageFindings::report(Outages& outages, bool has_come_to_its_end) {
  for (const std::string& key : std::exchange(working_, {})) {
    if (has_come_to_its_end || !met_.contains(key)) {
      outages.end(key);
    }
  }
}

}  // namespace sluice::core
