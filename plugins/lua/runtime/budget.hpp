// The time and the memory that one run of a chunk may use.
#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <sluice/run.hpp>

namespace sluice::lua {

struct Limits {
  std::chrono::milliseconds time = std::chrono::seconds(5);  ///< Of the processor, so that a busy host changes nothing.
  std::size_t mebibytes = 256;
};

class Budget {
 public:
  /// Lua's allocator, with a Budget as `self`.
  static void* allocate(void* self, void* block, std::size_t old_size, std::size_t new_size);

  void begin(const Limits& limits, Run& run);
  void end();

  /// Throws once a limit is passed, and from then on always. So a chunk that catches the error cannot go on.
  void check();
  /// The same for bytes that are held outside Lua for a moment, such as a result that is being built.
  void check_room_for(std::size_t bytes);
  /// Counts bytes that the host keeps for the chunk, such as a header's.
  void charge(std::size_t bytes);
  /// Ends the chunk as a limit does, for a failure that it must not hide.
  void stop(const Error& reason);

  /// Why the chunk was ended, if it was.
  std::optional<Error> failure() const;
  std::size_t bytes_in_use() const { return in_use_; }
  std::size_t most_bytes() const { return limits_.mebibytes << 20U; }

 private:
  Error out_of_memory() const;
  void check_time();

  Limits limits_;
  Run* run_ = nullptr;  ///< Null between runs, when nothing is limited.
  std::size_t in_use_ = 0;
  std::size_t in_use_at_start_ = 0;  ///< By the library and by other chunks, which is not held against this one.
  std::size_t charged_ = 0;
  std::size_t refused_ = 0;  ///< The size of a block that was refused, until Lua has made room and asked again.
  std::chrono::nanoseconds next_look_{};
  std::optional<std::chrono::nanoseconds> processor_at_start_;
  std::optional<Error> stopped_;
};

}  // namespace sluice::lua
