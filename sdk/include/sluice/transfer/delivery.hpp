#pragma once

#include <sluice/transfer/name_template.hpp>
#include <sluice/transfer/resource.hpp>

namespace sluice::transfer {

enum class CreationMode : std::uint8_t { overwrite, append, create };

struct Destination {
  Access access{};
  std::string folder{};
  std::string name{};  ///< It may have subfolders.
  CreationMode mode = CreationMode::overwrite;
  Permissions permissions{};
  /// If this is set, the file replaces no other, whatever `mode` says: it gets a name from here that is free.
  const NameTemplate* free_names = nullptr;
  /// The flow has said that an item may replace the file of an earlier item, and a Batch's group that of an earlier
  /// one.
  bool last_item_wins = false;

  /// `asked` is the value of the step's parameter of that name, if it has one.
  void set_mode(const Run& run, std::string_view parameter, std::optional<CreationMode> asked);
  /// Names the file by a template, which must outlive this. `asked` is the mode that the flow gives, if it gives one.
  void name_by(const Run& run, const NameTemplate& names, std::optional<CreationMode> asked);
};

/// Stages the run's body as a file, which appears whole once the run has committed.
void deliver(Run& run, Staging& staging, const Destination& destination, const Retries& retries);

}  // namespace sluice::transfer
