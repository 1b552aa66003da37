// A file that is sent as several messages.
#pragma once

#include <chrono>
#include <functional>
#include <sluice/run.hpp>

namespace messaging {

/// Calls `use` with the envelope and the body of each segment, in order.
void split_into_segments(sluice::Run& run, sluice::Envelope envelope, const sluice::Body& content,
                         std::uint64_t segment_size,
                         const std::function<void(const sluice::Envelope&, const sluice::Body&)>& use);

void put_segments(sluice::Run& run, std::string_view queue, sluice::Envelope envelope, const sluice::Body& content,
                  std::uint64_t segment_size);

bool is_segment(const sluice::Run& run);

/// Adds the run's message to its file. True if that completes it: the run's body is then the whole file, verified.
bool assemble(sluice::Run& run, std::chrono::milliseconds timeout);

/// After `assemble` has said no: ends the flow, and those that have called it.
void end_for_lack_of_segments(sluice::Run& run);

/// True if `assemble` has left a file incomplete in this run.
bool lacks_segments(const sluice::Run& run);

struct AbandonedFile {
  sluice::Envelope envelope;  ///< Only its MessagePurpose and TransactionId.
  std::string reason;
};

/// The files that this run has parked, because they are damaged or overdue.
std::vector<AbandonedFile> abandoned_files(const sluice::Run& run);

/// How soon `park_overdue_files` is due because of what this run assembled.
std::optional<std::chrono::milliseconds> assembly_timeout(const sluice::Run& run);

/// Parks the files from a queue that have waited too long, and forgets old complete ones. Says when it is due again.
std::chrono::milliseconds park_overdue_files(sluice::Run& run, std::string_view queue);

}  // namespace messaging
