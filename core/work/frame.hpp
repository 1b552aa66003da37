#pragma once

#include <sluice/headers.hpp>

#include "store/body.hpp"

namespace sluice::core {

struct Flow;
struct Step;

/// Where in its flows a run is.
struct Position {
  const Flow* flow = nullptr;
  const Step* step = nullptr;
  int line = 0;                     ///< Of the step, or the one that the step has blamed.
  std::string item{};               ///< Such as "3.2". See SLUICE_RUN_ITEM.
  std::string item_label{};         ///< The same for people, such as "line 17, item 2".
  std::uint64_t items_of_step = 0;  ///< How many the step has had its steps run on.
};

/// What passes from one step of a flow to the next.
///
/// It is a plain value that knows nothing of the transaction or the input, and a copy shares the body's files. So steps
/// can run on other data within the same run: put another frame in the run's place, and afterwards put this one back.
struct Frame {
  Body body;
  Headers headers{};
  sluice_kind kind = SLUICE_KIND_EVENT;
  bool finished = false;  ///< A step has asked that the rest of the flow, or of the item, be skipped.
};

}  // namespace sluice::core
