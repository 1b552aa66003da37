#pragma once

#include <sluice/transfer/resource.hpp>

namespace sluice::transfer {

enum class CreationMode : std::uint8_t { overwrite, append, create };

struct Destination {
  Access access{};
  std::string folder{};
  std::string name{};  ///< It may have subfolders.
  CreationMode mode = CreationMode::overwrite;
};

/// Stages the run's body as a file, which appears whole once the run has committed.
void deliver(Run& run, Staging& staging, const Destination& destination, const Retries& retries);

}  // namespace sluice::transfer
