#include "groups.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <sluice/clocks.hpp>
#include <sluice/deadline.hpp>
#include <sluice/record_codec.hpp>
#include <sluice/time.hpp>
#include <sluice/waiting_room.hpp>

#include "layout.hpp"
#include "names.hpp"

namespace batch {
namespace {

using sluice::HeaderType;
using sluice::Run;
using sluice::Schedule;

/// What changes with each member. It lies apart from the schedule, so that the dispatcher never has to wait for a key
/// that a busy source holds nearly all the time.
struct OpenGroup {
  Group group{};
  std::string entry_name{};
  std::int64_t began = 0;
  std::int64_t due = 0;
  std::uint64_t count = 0;
  std::string layout{};  ///< That of each member.

  void fields(auto& each) { each(entry_name, began, due, count, layout, group); }
  Schedule::Entry entry() const { return {due, entry_name, sluice::encode_record(group)}; }
};

/// Several groups of one key can begin and end within a millisecond, and must still come in their order.
struct Serials {
  std::atomic<std::uint64_t> last = 0;
};

sluice::WaitingRoom room_of(const Group& group) { return sluice::WaitingRoom("batch/groups/" + group.id); }

OpenGroup begin_group(const Run& run, Group group, std::int64_t now) {
  group.dated = sluice::wall_time();
  group.id = sluice::format_time(group.dated, "%Y%m%d-%H%M%S-%L-") + sluice::lower_hex(sluice::random_bytes(6));
  std::string name = fmt::format("{:016x}{:016x}{}", now, ++run.host().shared<Serials>().last, group.id);
  return {.group = std::move(group), .entry_name = std::move(name), .began = now, .due = Schedule::never};
}

void seal(Run& run, OpenGroup open, std::int64_t now) {
  group_schedule().remove(run, open.entry());
  open.due = std::min(open.due, now);
  open.group.sealed_with = open.count;
  group_schedule().set(run, open.entry());
  run.set_state(open.group.open_key(), "");
}

/// The flow may have been edited since the group began, and the step's name may now be another's.
bool takes_more(const Run& run, const OpenGroup& open, const Group& wanted) {
  if (open.group.join != wanted.join) {
    return false;
  }
  return open.group.address == wanted.address || sluice::locate(run, open.group.address).is(wanted.location);
}

std::int64_t due_time(const OpenGroup& open, const Grouping& grouping) {
  return grouping.every ? open.began + grouping.every->count() : Schedule::never;
}

/// One count for the whole home, so that a number never comes again when a flow or a step is renamed.
std::int64_t next_number(Run& run) {
  constexpr std::string_view key = "batch/last-number";
  const std::int64_t number = sluice::to_number(run.state(key)).value_or(0) + 1;
  run.set_state(key, std::to_string(number));
  return number;
}

std::uint64_t join_and_hand_over(Run& run, const Group& group, std::uint64_t count) {
  Joiner joiner(run, group.join);
  room_of(group).collect(run, count, [&](sluice::Headers headers, const sluice::Body& body) {
    joiner.add(std::move(headers), body);
    run.progress(joiner.count(), count);
  });
  if (joiner.count() == 0) {
    return 0;
  }
  Member joined = joiner.finish();
  joined.headers.set({"SourceName", group.id + std::string(file_extension(joined))});
  joined.headers.set({"TransactionId", group.id});
  joined.headers.set({"BatchId", group.id});
  joined.headers.set({"BatchNumber", std::to_string(next_number(run)), HeaderType::int64});
  joined.headers.set({"BatchCount", std::to_string(joiner.count()), HeaderType::int64});
  joined.headers.set({"BatchKey", group.key});
  joined.headers.set({"BatchStarted", sluice::format_time(group.dated)});
  sluice::hand_over(run, group.address, {.body = joined.body, .headers = joined.headers});
  constexpr std::uint64_t cost_of_a_member = 1024;
  return joined.body.size() + count * cost_of_a_member;
}

}  // namespace

std::string Group::open_key() const {
  return "batch/open/" + digest_of(sluice::lower(location.flow), sluice::lower(location.step), key);
}

Schedule group_schedule() { return Schedule("batch/due/"); }

bool add_to_group(Run& run, const Grouping& grouping) {
  Member member = member_from(run, grouping.join);
  const Group wanted{.address = sluice::address_of_steps(run),
                     .location = {std::string(run.flow()), std::string(run.step())},
                     .key = grouping.key,
                     .join = grouping.join};
  const std::string open_key = wanted.open_key();
  auto found = sluice::decode_if_any<OpenGroup>(run.state(open_key));
  const std::int64_t now = sluice::elapsed_time(run.host());
  const std::string layout = layout_of(member);
  if (found && (due_time(*found, grouping) <= now || found->count >= grouping.count || found->layout != layout ||
                !takes_more(run, *found, wanted))) {
    seal(run, std::move(*found), now);
    found.reset();
  }
  OpenGroup open = found ? std::move(*found) : begin_group(run, wanted, now);
  if (open.count > 0) {
    drop_header_line(run, member);
  }
  room_of(open.group).keep(run, std::move(member.headers), member.body);
  ++open.count;
  open.layout = layout;
  run.trace("kept for the batch " + open.group.id);
  const bool is_changed = !found || open.due != due_time(open, grouping) || open.group.address != wanted.address;
  if (is_changed) {
    group_schedule().remove(run, open.entry());
    open.due = due_time(open, grouping);
    open.group.address = wanted.address;
    group_schedule().set(run, open.entry());
  }
  if (open.count >= grouping.count) {
    seal(run, std::move(open), now);
    return true;
  }
  run.set_state(open_key, sluice::encode_record(open));
  return is_changed;
}

std::uint64_t size_of(const Run& run, const Group& group) {
  if (group.sealed_with != 0) {
    return group.sealed_with;
  }
  const auto found = sluice::scan_state(run, group.open_key(), 1);
  return found.empty() ? 0 : sluice::decode_record<OpenGroup>(found.front().value).count;
}

std::uint64_t seal_groups(sluice::Host& host, const std::function<bool(Run&, const Group&)>& wanted) {
  constexpr std::uint32_t page = 500;
  std::uint64_t total = 0;
  std::vector<Schedule::Entry> entries;
  std::optional<Schedule::Entry> after;
  do {
    std::uint64_t sealed = 0;
    host.transact([&](Run& run) {
      sealed = 0;
      entries = group_schedule().first(run, page, after);
      for (const Schedule::Entry& entry : entries) {
        const auto group = sluice::decode_record<Group>(entry.value);
        if (group.sealed_with != 0 || !wanted(run, group)) {
          continue;
        }
        if (auto open = sluice::decode_if_any<OpenGroup>(run.state(group.open_key()));
            open && open->group.id == group.id) {
          seal(run, std::move(*open), sluice::elapsed_time(host));
          ++sealed;
        }
      }
    });
    total += sealed;
    after = entries.empty() ? std::nullopt : std::optional(entries.back());
  } while (entries.size() == page);
  return total;
}

std::optional<std::uint64_t> dispatch_group(Run& run, const Schedule::Entry& entry) {
  // If the entry has gone, a run has just sealed the group, and the next look finds it at its new time.
  const auto stored = sluice::wait_for_state(run, group_schedule().key_of(entry), {});
  if (!stored || stored->empty()) {
    return std::nullopt;
  }
  const auto group = sluice::decode_record<Group>(*stored);
  std::uint64_t count = group.sealed_with;
  if (count == 0) {
    const auto open = sluice::wait_for_state(run, group.open_key(), {});
    if (!open) {
      return std::nullopt;
    }
    count = sluice::decode_record<OpenGroup>(*open).count;
    run.set_state(group.open_key(), "");
  }
  group_schedule().remove(run, entry);
  return join_and_hand_over(run, group, count);
}

}  // namespace batch
