// Holds a JSON value to a schema's rules.
#pragma once

#include <functional>

#include "rules.hpp"

namespace sluice::validation {

struct Faults {
  std::vector<std::string> first{};  ///< Each with its path, such as "body.lines[2].qty must be at least 1".
  std::uint64_t count = 0;
};

struct JudgeOptions {
  std::size_t most_listed = 0;
  bool reads_texts = false;         ///< A text that spells a number, true or false counts as that too.
  std::uint64_t effort = 0;         ///< In steps of a regular expression, or bytes looked at.
  std::function<void()> gets_on{};  ///< Called now and then. It may throw.
};

/// Invalid if that takes more than the effort.
Faults find_faults(const Rules& rules, const Json& value, const JudgeOptions& options);

}  // namespace sluice::validation
