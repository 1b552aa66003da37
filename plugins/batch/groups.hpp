// The groups that Batch steps have begun, as the store holds them.
//
// A group's members lie in a waiting room, and it has an entry in a schedule. While it takes further members it is
// open, and a state key for its step and its Key leads to it. When it is full it is sealed: that key goes, and its
// entry is due at once. A step does no more than that. The dispatcher joins what is due, and hands it to the host.
#pragma once

#include <chrono>
#include <functional>
#include <sluice/later.hpp>
#include <sluice/schedule.hpp>

#include "joining.hpp"

namespace batch {

/// The value of an entry in the schedule.
struct Group {
  std::string id{};
  std::string address{};        ///< Of the steps that it is for.
  sluice::Location location{};  ///< Where that led when it began.
  std::string key{};
  Join join = Join::lines;
  std::int64_t dated = 0;         ///< When it began, by the wall clock.
  std::uint64_t sealed_with = 0;  ///< The number of its members, or 0 while it is open.

  void fields(auto& each) { each(id, address, location, key, join, dated, sealed_with); }
  /// The state key that leads to the open group of this step and Key.
  std::string open_key() const;
};

/// A Batch step, and the Key of the input.
struct Grouping {
  std::string key;
  Join join = Join::lines;
  std::uint64_t count = 0;
  std::optional<std::chrono::milliseconds> every;
};

/// The schedule of all groups, by the elapsed clock.
sluice::Schedule group_schedule();

/// Adds the run's body to its group. True if that has changed the schedule.
bool add_to_group(sluice::Run& run, const Grouping& grouping);

/// How many members it has committed.
std::uint64_t size_of(const sluice::Run& run, const Group& group);

/// Seals each open group that is `wanted`, in transactions of its own. Gives their number.
std::uint64_t seal_groups(sluice::Host& host, const std::function<bool(sluice::Run&, const Group&)>& wanted);

/// Joins a group that is due, and hands it to its steps. Gives the work that this was, in bytes, or nothing if a run
/// is using the group.
std::optional<std::uint64_t> dispatch_group(sluice::Run& run, const sluice::Schedule::Entry& entry);

}  // namespace batch
