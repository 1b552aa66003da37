#include "store/home_clock.hpp"

#include <fstream>
#include <sluice/record_codec.hpp>

#include "base/clock.hpp"
#include "store/state_table.hpp"

namespace sluice::core {
namespace {

constexpr std::string_view clock_key = "host/clock";
constexpr std::int64_t day = 86'400'000;
// The two clocks are not read at one instant, and a time server keeps nudging the wall clock.
constexpr std::int64_t slack = 2000;

std::string boot_id() {
  std::string id;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> id;
  return id;
}

}  // namespace

HomeClock::HomeClock() : boot_(boot_id()), at_boot_(wall_time() - uptime()), ahead_since_(running()) {}

void HomeClock::resume(Database& database) {
  const std::string record = read_state(database, clock_key);
  if (record.empty()) {
    return;
  }
  const std::scoped_lock lock(mutex_);
  std::string boot_then;
  std::int64_t wall_then = 0;
  RecordDecoder decoder(record);
  stored_fields(decoder, boot_then, wall_then);
  const bool same_boot = boot_then == boot_ && !boot_.empty();
  if (same_boot && running() >= saved_at_) {
    return;
  }
  // The machine has started anew, or the home was moved to one that has been on for months. Only as much time has
  // certainly passed as both its uptime and the wall clock vouch for.
  const std::int64_t by_the_wall = std::max<std::int64_t>(wall_time() - wall_then, 0);
  const std::int64_t up = uptime();
  const std::int64_t certain = std::min(up, by_the_wall);
  at_boot_ = saved_at_ + certain - up;
  off_ += by_the_wall - certain;
}

void HomeClock::save(Database& database) {
  const std::scoped_lock lock(mutex_);
  const std::int64_t lead = observe();
  saved_at_ = running();
  std::string boot = boot_;
  std::int64_t wall = saved_at_ + lead;
  RecordEncoder encoder;
  stored_fields(encoder, boot, wall);
  write_state(database, clock_key, encoder.record);
}

void HomeClock::skip(std::int64_t milliseconds) {
  const std::scoped_lock lock(mutex_);
  at_boot_ += milliseconds;
  // The wall clock stays where it is, so it leads by less.
  believed_lead_ -= milliseconds;
  least_lead_ -= milliseconds;
}

std::int64_t HomeClock::unsaved() const {
  const std::scoped_lock lock(mutex_);
  return running() - saved_at_;
}

std::int64_t HomeClock::running() const { return at_boot_ + uptime(); }

std::int64_t HomeClock::elapsed() const { return running() + off_; }

std::int64_t HomeClock::settled() {
  const std::scoped_lock lock(mutex_);
  const std::int64_t lead = observe();
  return lead <= believed_lead_ + slack ? wall_time() : running() + believed_lead_;
}

std::int64_t HomeClock::observe() {
  const std::int64_t now = running();
  const std::int64_t lead = wall_time() - now;
  // A box without a battery shows 1970 for a moment at each start. Were that believed, the right time would be a step
  // forwards each morning, and would never have lasted for a day.
  if (lead < believed_lead_ - 365 * day) {
    return believed_lead_;
  }
  if (lead <= believed_lead_ + slack) {
    believed_lead_ = least_lead_ = lead;
  } else if (least_lead_ == believed_lead_) {
    least_lead_ = lead;
    ahead_since_ = now;
  } else {
    // Each night without power adds to the lead. What has lasted is the least of it.
    least_lead_ = std::min(least_lead_, lead);
    believed_lead_ = now - ahead_since_ >= day ? least_lead_ : believed_lead_;
  }
  return lead;
}

}  // namespace sluice::core
