// What becomes of a file once it has been read.
#pragma once

#include <sluice/services/confirmation.h>

#include <sluice/transfer/transport.hpp>

namespace sluice::transfer {

enum class ConfirmationMode : std::uint8_t { remove, truncate, archive, keep };

/// How long a source is kept aside if nobody can tell whether a writer has it open, and nobody has said that it is
/// whole.
constexpr std::chrono::hours usual_aside_time(1);

struct Confirmation {
  ConfirmationMode mode = ConfirmationMode::remove;
  std::string archive{};  ///< A folder at the file's own endpoint.
};

/// The file that a run has read, as the run's note passes it to a confirmation step of any plugin.
struct Origin {
  std::string resource{};
  SourceFile file{};
  std::string name{};  ///< With the subfolders that lead to it from its adapter's folder.
  std::string marker{};
  std::string marker_version{};
  Confirmation usual{};  ///< For a step that does not say otherwise.
  std::string digest{};  ///< Of the bytes that were read, if the version may not be enough to know them.
  std::chrono::milliseconds aside_time{};

  /// Call this when the run's body has become the file.
  void note_bytes(const Run& run, Connection& connection);
  void leave_in(Run& run) const;
  static std::optional<Origin> of(const Run& run);
};

/// Stages the confirmation of the run's origin, if it has one, through the plugin that read it.
/// The first one for each file counts.
void confirm(Run& run, std::optional<ConfirmationMode> mode, const std::string& archive);

/// How the run has confirmed that file, if it has.
std::optional<ConfirmationMode> confirmed_as(const Run& run, const Origin& origin);

/// How the flows of a failed run would have confirmed its origin. It is `keep` unless they certainly would have.
Confirmation planned_confirmation(const Run& run, const Origin& origin);

/// The transport's part in a confirmation.
void retire(Run& run, Transport& transport, const Origin& origin, const Confirmation& confirmation);

/// The name under which the plugin of a transport provides its `confirmation_table`.
std::string confirmation_service(std::string_view resource);
sluice_confirmation confirmation_table(Transport& transport);

}  // namespace sluice::transfer
