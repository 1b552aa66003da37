// Keeps inputs in the store until they can be dealt with together, as the members of a batch or the segments of a file.
// A Schedule (sluice/schedule.hpp) says when to stop waiting.
#pragma once

#include <sluice/run.hpp>
#include <string>

namespace sluice {

/// The inputs that belong together, in one of the plugin's own queues. They come and go with the run that commits.
class WaitingRoom {
 public:
  /// The name begins with "PLUGIN/".
  explicit WaitingRoom(std::string_view name) : queue_('$' + std::string(name)) {}

  void keep(Run& run, Headers headers, const Body& body) const { run.put(queue_, {std::move(headers)}, body); }

  /// Takes the `count` inputs that were kept, and calls `visit(Headers, const Body&)` for each, in the order in which
  /// they came. One that was damaged on the disk goes to the error store instead.
  template <class Visit>
  void collect(Run& run, std::uint64_t count, Visit visit) const {
    run.take(queue_, count, [&](Envelope envelope, const Body& body) { visit(std::move(envelope.headers), body); });
  }

 private:
  std::string queue_;
};

}  // namespace sluice
