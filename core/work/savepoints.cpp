#include "work/savepoints.hpp"

#include <cassert>

#include "base/shortage.hpp"

namespace sluice::core {

std::uint64_t Savepoints::mark() {
  // The transaction ends its marks by itself when it is undone whole.
  forget_from(transaction_.open_marks());
  assert(points_.size() == transaction_.open_marks());
  make_room_for(points_, 1);
  Point point{++last_id_, notes_, transaction_.batch().mark_resources()};
  transaction_.mark();
  points_.push_back(std::move(point));
  return last_id_;
}

void Savepoints::undo_to(std::uint64_t id) {
  try {
    const auto place = find(id);
    if (!place) {
      throw failed("there is no such savepoint, or it has ended");
    }
    // In both cases the error that the caller wants to get past says nothing about its own work. Either the run only
    // has to wait its turn, or the error may be that of an earlier run, which did not wait for its answer.
    if (transaction_.gave_way() || transaction_.batch().has_speculated()) {
      throw unavailable("the run must be repeated whole");
    }
    transaction_.batch().undo_resources_to(points_[*place].resources);
    transaction_.undo_to(*place);
    notes_ = std::move(points_[*place].notes);
    forget_from(*place);
    if (id <= debt_.id) {
      debt_ = {};
    }
  } catch (...) {
    transaction_.spoil(std::current_exception());
    throw;
  }
}

void Savepoints::require_no_debt() const {
  if (debt_.failure) {
    std::rethrow_exception(debt_.failure);
  }
}

void Savepoints::release(std::uint64_t id) noexcept {
  const auto place = find(id);
  if (!place) {
    return;
  }
  try {
    transaction_.release(*place);
    const Batch::ResourceMarks marks = std::move(points_[*place].resources);
    forget_from(*place);
    transaction_.batch().release_resources(marks);
  } catch (...) {
    transaction_.spoil(std::current_exception());
  }
}

void Savepoints::keep_notes_of(const std::function<void()>& work) {
  if (points_.empty()) {
    return work();
  }
  const Notes before = notes_;
  work();
  for (const auto& [name, value] : notes_) {
    if (const auto old = before.find(name); old == before.end() || old->second != value) {
      for (Point& point : points_) {
        point.notes[name] = value;
      }
    }
  }
}

std::optional<std::size_t> Savepoints::find(std::uint64_t id) noexcept {
  forget_from(transaction_.open_marks());
  const auto found = std::ranges::find(points_, id, &Point::id);
  if (found == points_.end()) {
    return std::nullopt;
  }
  return static_cast<std::size_t>(found - points_.begin());
}

void Savepoints::forget_from(std::size_t place) noexcept {
  while (points_.size() > place) {
    points_.pop_back();
  }
}

}  // namespace sluice::core
