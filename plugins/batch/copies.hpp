// The copies that Keep makes. Those of one flow lie in one queue, the oldest first.
#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <sluice/later.hpp>
#include <sluice/storage.hpp>
#include <sluice/task.hpp>

namespace batch {

inline constexpr std::string_view copy_queues = "$batch/copies/";

/// What is known of a copy. It lies in one header, beside those of the input.
struct CopyLabel {
  std::string flow{};
  std::string address{};
  std::string name{};
  sluice::Kind kind = sluice::Kind::event;
  std::int64_t dated = 0;  ///< By the wall clock.
  std::int64_t time = 0;   ///< By the running clock.
  std::chrono::milliseconds keep_for{};

  void fields(auto& each) { each(flow, address, name, kind, dated, time, keep_for); }

  /// Takes it out of the headers of a stored copy.
  static CopyLabel take_from(sluice::Headers& headers);
  void add_to(sluice::Headers& headers) const;
};

struct CopyLimits {
  std::chrono::milliseconds age{};
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;
};

using LimitsByQueue = std::map<std::string, CopyLimits>;

/// How many bytes the home's volume lacks to take `more`, and still have the room that copies leave to other work.
std::uint64_t missing_room(const sluice::Host& host, std::uint64_t more);

/// Removes the oldest copies when they are past a limit, or the disk is nearly full. Any thread may use it.
class Pruner {
 public:
  explicit Pruner(sluice::Host& host) : host_(host), task_(host, "prune kept inputs", [this] { work(); }) {}

  static bool has_work(sluice::Run& run) { return !sluice::scan_queues(run, copy_queues).empty(); }
  void resume() const { task_.expect(); }
  /// Steps have added to these queues.
  void mind(LimitsByQueue newer) noexcept;

 private:
  void work();
  /// True if there may be more to remove.
  bool prune(sluice::Run& run, const sluice::QueueLevel& queue, std::uint64_t& room_wanted);

  sluice::Host& host_;
  std::mutex mutex_;      // Guards limits_.
  LimitsByQueue limits_;  // As the steps have last said.
  sluice::Task task_;
};

}  // namespace batch
