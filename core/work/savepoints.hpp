#pragma once

#include <map>
#include <string>
#include <vector>

#include "work/transaction.hpp"

namespace sluice::core {

/// What the adapter and the steps of one run tell each other.
using Notes = std::map<std::string, std::string, std::less<>>;

/// The open savepoints of a run. Each covers its transaction, what its resources have staged, and its notes.
/// sluice/extensions/savepoints.h has the rules. For one thread.
///
/// Notes are covered because they often stand for something that is staged: a step that has staged the removal of the
/// input's file says so in a note, and a second such step then does nothing.
class Savepoints {
 public:
  Savepoints(Transaction& transaction, Notes& notes) : transaction_(transaction), notes_(notes) {}

  std::uint64_t mark();
  /// If this throws, the transaction is spoilt.
  void undo_to(std::uint64_t id);
  /// A failure spoils the transaction.
  void release(std::uint64_t id) noexcept;

  /// The newest savepoint that was ever marked, or 0.
  std::uint64_t last_id() const { return last_id_; }
  /// Steps that a plugin had asked for have failed halfway. The run cannot go on until it has undone to a savepoint
  /// that is no newer than `id`.
  void owe_undo(std::uint64_t id, std::exception_ptr failure) noexcept { debt_ = {id, std::move(failure)}; }
  /// Throws that failure again if the run has not.
  void require_no_debt() const;

  /// Calls `work`, and lets the notes that it sets outlast any undo. That is for the adapter's `read`, which is called
  /// only once, even if the step that asked for it is undone.
  void keep_notes_of(const std::function<void()>& work);

 private:
  struct Point {
    std::uint64_t id = 0;
    Notes notes;
    Batch::ResourceMarks resources;
  };

  struct Debt {
    std::uint64_t id = 0;
    std::exception_ptr failure{};
  };

  /// Its place in `points_`, which is also its mark in the transaction.
  std::optional<std::size_t> find(std::uint64_t id) noexcept;
  void forget_from(std::size_t place) noexcept;

  Transaction& transaction_;
  Notes& notes_;
  std::vector<Point> points_;
  std::uint64_t last_id_ = 0;
  Debt debt_;
};

}  // namespace sluice::core
