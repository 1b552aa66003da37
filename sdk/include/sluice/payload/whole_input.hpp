#pragma once

#include <sluice/run.hpp>

namespace sluice::payload {

/// The kinds whose body is the data itself.
inline constexpr Kind data_kinds = Kind::file | Kind::message | Kind::text;

/// For the `gives` of a step that calls `load_whole_input`, and then leaves the kind as it is.
constexpr Kind kind_once_loaded(Kind given, Kind input) { return given == Kind::event ? input : given; }

/// For a step that would take one segment for a whole input.
inline void refuse_segment(const Run& run) {
  if (to_number(run.header("SegmentCount")).value_or(1) > 1) {
    throw invalid(
        "the message is one segment of several; join them first, with <Read/> or XPDINTEG_MESSAGE_TO_FILE before this "
        "step");
  }
}

/// For a step that looks inside its input: reads what an event refers to, and refuses a segment, which could pass for
/// a whole file.
inline void load_whole_input(Run& run) {
  if (run.kind() == Kind::event) {
    run.read_input();
  }
  if (run.kind() == Kind::message) {
    refuse_segment(run);
  }
}

}  // namespace sluice::payload
