#pragma once

#include <cstdint>
#include <string_view>

namespace sluice::core {

/// What became of an input, as the history and the statistics tell it.
enum class Outcome : std::uint8_t {
  done,
  failed,  ///< It gets another attempt.
  halted,  ///< It gets another attempt, and nothing else from its source may go first.
  parked,
  dead_lettered,
  received,  ///< A plugin has stored it, outside any flow.
  retried,   ///< By an operator, as the next one is.
  discarded,
  refused,  ///< Its sender has been told so, and the host has kept nothing of it.
};

/// These words are stored, and operators see them.
inline std::string_view name_of(Outcome outcome) {
  constexpr std::string_view names[] = {"done",     "failed",  "halted",    "parked", "dead-lettered",
                                        "received", "retried", "discarded", "refused"};
  return names[static_cast<std::uint8_t>(outcome)];
}

}  // namespace sluice::core
