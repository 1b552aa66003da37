// The simulated plugin's resources: files, and an outside database.
#pragma once

#include <fmt/format.h>

#include <utility>

#include "simulation/plugin.hpp"
#include "simulation/scheduler.hpp"

namespace sluice::core::simulation {

inline Version& version_of(Host& host) { return *static_cast<Version*>(host.handle()); }

/// A resource's transaction: it holds what the current run has staged apart from what earlier runs have.
template <class Item>
class Staging {
 public:
  explicit Staging(Host& host) : version_(version_of(host)) {
    version_.may_fail("begin");
    ++version_.loose_ends;
  }
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging() { --version_.loose_ends; }

  std::uint64_t mark() const {
    version_.may_fail("mark");
    return of_run_.size();
  }

 protected:
  void keep_run() {
    const MemoryFaults spared(false);
    kept_.insert(kept_.end(), of_run_.begin(), of_run_.end());
    of_run_.clear();
  }

  Version& version_;
  std::vector<Item> of_run_;
  std::vector<Item> kept_;
};

/// Files, as the transfer engine treats them. An intent renames a hidden file onto its target, or removes an input.
class Files : public Staging<std::string> {
 public:
  static constexpr std::string_view name = "sim.files";
  using Staging::Staging;

  void stage(const std::string& hidden, std::int64_t number) {
    const MemoryFaults spared(false);
    version_.world.staged[hidden] = {number};
    of_run_.push_back(hidden);
  }

  void end_run(bool keep) {
    if (keep) {
      keep_run();
    }
    remove(of_run_);
    version_.may_fail("end a run of files");
  }

  void undo_to(std::uint64_t mark) {
    version_.may_fail("undo files");
    for (; of_run_.size() > mark; of_run_.pop_back()) {
      version_.world.staged.erase(of_run_.back());
    }
  }

  void prepare() {
    for (const std::string& hidden : kept_) {
      version_.may_fail("sync");
      version_.world.staged.at(hidden).synced = true;
    }
  }

  void end(Decision decision) noexcept {
    version_.pass("end files", static_cast<std::int64_t>(decision));
    if (decision == Decision::rolled_back) {
      remove(kept_);
    }
    if (decision == Decision::in_doubt) {
      version_.reach("a batch in doubt");
    }
  }

  static void complete(Host& host, Intents& intents) {
    const Version& version = version_of(host);
    version.may_fail("complete");
    intents.each([&](const sluice::Intent& intent) {
      const std::int64_t number = to_number(intent.data).value();
      if (version.site.uses_extensions && Scheduler::current().one_in(20)) {
        version.reach("an intent postponed");
        return intents.postpone(intent, Milliseconds(50));
      }
      // An input whose removal is parked is picked up again, as the manual says. So only a rename is ever invalid.
      if (intent.staged.empty()) {
        version.may_fail("remove", number);
        version.world.inbox.erase(number);
      } else {
        rename(version, intent, number);
      }
      version.may_fail("lose the answer", number);
    });
  }

  static void sweep(Host& host, const Sweep& sweep) {
    const Version& version = version_of(host);
    version.may_fail("sweep");
    if (std::erase_if(version.world.staged, [&](const auto& file) { return sweep.abandoned(file.first); }) > 0) {
      version.reach("a file swept");
    }
  }

 private:
  static void rename(const Version& version, const sluice::Intent& intent, std::int64_t number) {
    const MemoryFaults spared(false);
    World& world = version.world;
    // A hidden file that is gone has been renamed already. If the host had it removed instead, the input is lost.
    if (!world.staged.contains(std::string(intent.staged))) {
      return version.reach("an intent repeated");
    }
    version.may_fail("rename", number, true);
    world.staged.erase(std::string(intent.staged));
    world.delivered.insert(number);
    const std::int64_t before = std::exchange(world.newest.emplace(intent.target, number).first->second, number);
    if (before > number && world.order_is_promised) {
      version.complain(fmt::format("input {} has replaced the newer {} at {}", number, before, intent.target));
    }
  }

  void remove(std::vector<std::string>& names) noexcept {
    for (const std::string& hidden : std::exchange(names, {})) {
      version_.world.staged.erase(hidden);
    }
  }
};

/// An outside database, whose commit decides the batch.
class Rows : public Staging<std::int64_t> {
 public:
  static constexpr std::string_view name = "sim.rows";
  using Staging::Staging;

  void insert(std::int64_t number) {
    version_.may_fail("insert", number, true);
    const MemoryFaults spared(false);
    of_run_.push_back(number);
  }

  /// Without a savepoint, so the row cannot be undone alone; and a failure is heard of only later.
  void insert_without_waiting(std::int64_t number) {
    const MemoryFaults spared(false);
    version_.reach("a speculation");
    Scheduler& scheduler = Scheduler::current();
    if (scheduler.one_in(scheduler.odds.call)) {
      refused_ = true;
    } else {
      kept_.push_back(number);
    }
  }

  void end_run(bool keep) {
    if (keep) {
      keep_run();
    }
    of_run_.clear();
    version_.may_fail("end a run of rows");
  }

  void undo_to(std::uint64_t mark) {
    version_.may_fail("undo rows");
    of_run_.resize(mark);
  }

  void prepare() const {
    if (refused_) {
      throw invalid("an earlier row was refused");
    }
  }

  std::string ticket() {
    version_.may_fail("ticket");
    ticket_ = std::to_string(++version_.world.tickets_given);
    return ticket_;
  }

  void commit() {
    const MemoryFaults spared(false);
    version_.may_fail("commit rows");
    version_.world.rows.insert(kept_.begin(), kept_.end());
    version_.world.committed_tickets.insert(ticket_);
    version_.may_fail("lose the answer");
  }

  static bool resolve(Host& host, std::string_view ticket) {
    const Version& version = version_of(host);
    version.may_fail("resolve");
    version.reach("a ticket resolved");
    return version.world.committed_tickets.contains(std::string(ticket));
  }

 private:
  std::string ticket_;
  bool refused_ = false;
};

}  // namespace sluice::core::simulation
