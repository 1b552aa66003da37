// A tick is due until the state key says that it was run, and the run itself writes that key. So a tick that has to
// wait, or is cut short by a crash, runs once.
#include <array>
#include <ctime>
#include <sluice/plugin.hpp>
#include <utility>

#include "calendar.hpp"

namespace timer {
namespace {

namespace chrono = std::chrono;
using Time = Calendar::Time;

Time local_now() {
  const std::time_t now = chrono::system_clock::to_time_t(chrono::system_clock::now());
  std::tm fields{};
  localtime_r(&now, &fields);
  return Time(chrono::seconds(now + fields.tm_gmtoff));
}

/// Such as 2025-10-26T02:30:00. These sort as the times do.
std::string spell(Time time) {
  const std::time_t seconds = time.time_since_epoch().count();
  std::tm fields{};
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%FT%T", gmtime_r(&seconds, &fields))};
}

class TimerAdapter {
 public:
  static void describe(sluice::Spec<TimerAdapter>& spec) {
    spec.name("SLUICE_TIMER_ADAPTER").summary("Raises its topic at each polling interval, or at times of day.");
    spec.details(
        "The header TimerTime has the local time of the tick. Of the times of day that pass while the host is down, "
        "the last is made up for when it starts.");
    spec.gives(sluice::Kind::message);
    spec.param("At", &TimerAdapter::times_)
        .help("Local times of day, such as `02:30, 14:00`, in place of the interval.");
    spec.param("Days", &TimerAdapter::days_).help("With At: only on these days, such as `MON, THU` or `MON-FRI`.");
    spec.param("Text", &TimerAdapter::text_).help("The body of the message that a flow can read.");
  }

  void configure() {
    if (!times_.empty() || !days_.empty()) {
      calendar_.emplace(times_, days_);
    }
  }

  void start(sluice::Source source) {
    source_ = source;
    key_ = "timer/" + std::string(source.name());
  }

  void poll(bool due) {
    interval_passed_ = interval_passed_ || due;
    looked_ = false;
    if (calendar_) {
      // The wait is on the steady clock, so it is cut short to notice when the wall clock is set.
      const Time now = local_now();
      source_->wake(std::min(calendar_->first_after(now) - now, chrono::seconds(30)));
    }
  }

  bool next(sluice::Run& run) {
    if (std::exchange(looked_, true) || !run.claim(key_)) {
      return false;
    }
    const std::string last = run.state(key_);
    if (calendar_) {
      tick_ = {spell(calendar_->latest(local_now())), times_ + ' ' + days_};
      if (!follows_calendar(last)) {
        run.set_state(key_, tick_.record());
        return true;
      }
    } else if (std::exchange(interval_passed_, false) && (tick_.time.empty() || tick_.record() == last)) {
      tick_ = {spell(local_now()), std::to_string(chrono::steady_clock::now().time_since_epoch().count())};
    }
    if (calendar_ ? tick_.record() <= last : tick_.record() == last || tick_.time.empty()) {
      return false;
    }
    run.identify(source_->name(), tick_.record());
    run.set_header("TimerTime", tick_.time);
    run.body().assign(text_);
    run.raise();
    return true;
  }

  void settle(sluice::Run& run, bool /*set_aside*/) const { run.set_state(key_, tick_.record()); }

 private:
  struct Tick {
    std::string time;
    std::string mark;  ///< The calendar that it belongs to, or what tells it from other ticks of that second.

    std::string record() const { return time + '|' + mark; }
  };

  /// False for a new or changed calendar, which owes no ticks, and after a clock that was far ahead has been put
  /// right, when waiting for it to catch up would silence the timer.
  bool follows_calendar(const std::string& last) const {
    return last.ends_with('|' + tick_.mark) && last < spell(local_now() + chrono::days(2));
  }

  std::string times_;
  std::string days_;
  std::string text_;

  std::optional<Calendar> calendar_;
  std::optional<sluice::Source> source_;
  std::string key_;
  Tick tick_;
  bool interval_passed_ = false;
  bool looked_ = false;
};

}  // namespace
}  // namespace timer

SLUICE_PLUGIN(plugin) { plugin.add<timer::TimerAdapter>(); }
