// Bytes that pass in pieces, so that their number does not matter.
#pragma once

#include <functional>
#include <sluice/error.hpp>

namespace sluice::payload {

using Sink = std::function<void(std::string_view)>;

/// Gives a sink all its bytes, from the first, each time that it is called.
using Feed = std::function<void(const Sink&)>;

/// The bytes must outlive the feed.
inline Feed feed_of(std::string_view bytes) {
  return [bytes](const Sink& sink) { sink(bytes); };
}

/// Collects small pieces for a sink that is costly to call.
class Buffer {
 public:
  explicit Buffer(Sink sink) : sink_(std::move(sink)) {}

  void operator()(std::string_view bytes) {
    if (held_.append(bytes).size() >= std::size_t{64} << 10U) {
      flush();
    }
  }

  void flush() {
    sink_(held_);
    held_.clear();
  }

 private:
  Sink sink_;
  std::string held_;
};

/// Calls `function`, and puts "`subject`: " before the message of its error.
template <class Function>
auto concerning(std::string_view subject, Function&& function) {
  try {
    return function();
  } catch (const Error& error) {
    throw Error(error.kind(), std::string(subject) + ": " + error.what());
  }
}

}  // namespace sluice::payload
