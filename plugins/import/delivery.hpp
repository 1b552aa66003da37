// A run cannot hold a million puts. So it stores its records as one message, the spool, and leaves an intent to move
// them to their queue. That goes a batch at a time, and each batch commits together with the place that it has reached.
#pragma once

#include <sluice/run.hpp>

#include "interfaces.hpp"

namespace sluice::importing {

/// Collects the records of one run.
class Spool {
 public:
  Spool(Run& run, const Route& route, std::uint32_t batch_size);

  void add(std::uint64_t line, std::string_view xml);
  /// Stages their delivery, after that of all earlier spools for the same queue.
  void stage();

  std::uint64_t records() const { return records_; }

 private:
  void end_batch();

  Run& run_;
  const Route& route_;
  std::uint32_t batch_size_;
  Body batches_;
  std::string batch_;
  std::uint32_t in_batch_ = 0;
  std::uint64_t records_ = 0;
};

/// The resource that carries those intents out.
struct Delivery {
  static constexpr std::string_view name = "import.delivery";

  static void complete(Host& host, Intents& intents);
};

}  // namespace sluice::importing
