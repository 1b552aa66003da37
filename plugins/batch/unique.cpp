// Unique. Each key that it has seen is a value of the state, and has an entry in a schedule that says when to forget
// it.
#include <fmt/format.h>

#include <sluice/clocks.hpp>
#include <sluice/deadline.hpp>
#include <sluice/later.hpp>
#include <sluice/payload/whole_input.hpp>
#include <sluice/record_codec.hpp>
#include <sluice/schedule.hpp>
#include <sluice/task.hpp>
#include <sluice/time.hpp>

#include "chore.hpp"
#include "components.hpp"
#include "names.hpp"

namespace batch {
namespace {

using namespace std::chrono_literals;
using sluice::Run;
using sluice::Schedule;
using std::chrono::milliseconds;

struct Sighting {
  std::int64_t time = 0;   ///< By the running clock.
  std::int64_t until = 0;  ///< The same. It is forgotten then.
  std::int64_t dated = 0;  ///< By the wall clock, for people.
  std::string resend{};    ///< What tells the run apart, if its input was resent.

  void fields(auto& each) { each(time, until, dated, resend); }
};

std::string state_key(std::string_view digest) { return "batch/seen/" + std::string(digest); }

/// Empty unless the input was resent.
std::string resend_token(Run& run) {
  constexpr std::string_view note = "batch/resend";
  if (sluice::is_resent(run) && run.note(note).empty()) {
    run.set_note(note, sluice::random_token());
  }
  return std::string(run.note(note));
}

/// The names of its entries are the digests of the keys.
Schedule expiries() { return Schedule("batch/forget/"); }

/// Removes the keys whose time is over.
class Forgetter {
 public:
  explicit Forgetter(sluice::Host& host) : host_(host), task_(host, "forget keys", [this] { work(); }) {}

  static bool has_work(Run& run) { return !expiries().first(run, 1).empty(); }
  void resume() const { task_.wake(); }
  void look_within(milliseconds time) const { task_.wake(std::min(time, longest_rest)); }

 private:
  static constexpr std::uint32_t most_at_once = 1000;
  /// A look may miss keys that are about to commit, so there is always another.
  static constexpr milliseconds longest_rest = 1min;

  void work() {
    milliseconds rest{};
    host_.transact([&](Run& run) { rest = forget_some(run); });
    look_within(rest);
  }

  /// Says how long there is then nothing to do. Keys expire all the time, and each commit costs a sync, so it lets a
  /// second's worth gather.
  static milliseconds forget_some(Run& run) {
    const std::int64_t now = sluice::running_time(run.host());
    const auto entries = expiries().first(run, most_at_once);
    std::size_t in_use = 0;
    for (const Schedule::Entry& entry : entries) {
      if (entry.time > now) {
        return std::max<milliseconds>(milliseconds(entry.time - now), 1s);
      }
      const auto stored = sluice::wait_for_state(run, state_key(entry.name), {});
      if (!stored) {
        ++in_use;
        continue;
      }
      // A key that has come again after its time has a later entry too.
      if (const auto seen = sluice::decode_if_any<Sighting>(*stored); seen && seen->until <= now) {
        run.set_state(state_key(entry.name), "");
      }
      expiries().remove(run, entry);
    }
    if (entries.size() == most_at_once && in_use < most_at_once) {
      return {};
    }
    return in_use > 0 ? 1s : longest_rest;
  }

  sluice::Host& host_;
  sluice::Task task_;
};

struct Unique {
  sluice::LateText key;
  std::optional<milliseconds> window;
  std::string scope;

  static void describe(sluice::Spec<Unique>& spec) {
    spec.name("SLUICE_UNIQUE").short_name("Unique");
    spec.summary("Ends the flow, or the item of a ForEach, for a key that was seen before.");
    spec.details("The key commits with the run. A duplicate file is confirmed as the flow would have done it.");
    spec.param("Key", &Unique::key).required().help("What tells one input from another, such as {{body.id}}.");
    spec.param("For", &Unique::window).required().help("How long a key is remembered after it was first seen.");
    spec.param("Scope", &Unique::scope)
        .help("Steps with the same Scope share their keys. Without one, the keys belong to this flow and this Key.");
  }

  void configure() const {
    if (*window < 1ms) {
      throw sluice::invalid("For must be a time such as 10min or 7d");
    }
    check_key(key);
  }

  void run(Run& run) const {
    // All the segments of a file have the same headers but for this one, so only the first would pass.
    if (sluice::lower(key.written).find("segmentindex") == std::string::npos) {
      sluice::payload::refuse_segment(run);
    }
    const std::string value = text_of(key, run);
    if (sluice::trim(value).empty()) {
      throw sluice::invalid(fmt::format("Key {} is empty, so nobody can tell whether this is new", key.written));
    }
    const std::string digest = digest_for(value, run);
    const std::int64_t now = sluice::running_time(run.host());
    const auto seen = sluice::decode_if_any<Sighting>(run.state(state_key(digest)));
    // An operator who resends an input wants it run. Only the duplicates among its own items are still dropped.
    const std::string resend = resend_token(run);
    if (seen && (resend.empty() || seen->resend == resend) &&
        now < std::min(seen->until, seen->time + window->count())) {
      run.trace(fmt::format("duplicate: the key \"{}\" was seen at {}", shortened(value),
                            sluice::format_time(seen->dated, sluice::iso_seconds)));
      return sluice::end_early(run);
    }
    const Sighting first{now, now + window->count(), sluice::wall_time(), resend};
    run.set_state(state_key(digest), sluice::encode_record(first));
    expiries().set(run, {first.until, digest, "1"});
    run.host().shared<Forgetter>().look_within(*window + 1s);
  }

 private:
  /// The step's name is left out, since "Unique" becomes "Unique 2" when another is added before it.
  std::string digest_for(std::string_view value, Run& run) const {
    if (!scope.empty()) {
      return digest_of(sluice::lower(scope), value);
    }
    return digest_of(sluice::lower(run.flow()), key.written, sluice::count_twins(key, run), value);
  }
};

}  // namespace

void add_unique(sluice::Plugin& plugin) {
  plugin.add<Unique>();
  resume_at_start<Forgetter>(plugin);
}

}  // namespace batch
