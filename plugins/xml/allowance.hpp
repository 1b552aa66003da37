#pragma once

#include <libxslt/xsltInternals.h>

#include <chrono>
#include <optional>
#include <string>

namespace sluice::xml {

/// The time and the memory that one transformation may take.
class Allowance {
 public:
  struct Limits {
    std::uint32_t seconds = 60;
    std::uint64_t memory = std::uint64_t{512} << 20U;
  };

  Allowance(const Limits& limits, xsltTransformContext& context);

  /// Asked before each instruction. It weighs the result and the variables now and then.
  bool permits_more(xsltTransformContext& context) noexcept;
  bool permits(const xmlDoc& result);

  /// Which limit was passed, if any.
  std::optional<std::string> excess(const xsltTransformContext& context) const;

 private:
  using Clock = std::chrono::steady_clock;

  Limits limits_;
  Clock::time_point deadline_;
  Clock::time_point next_weighing_;
  bool late_ = false;
  bool heavy_ = false;
};

}  // namespace sluice::xml
