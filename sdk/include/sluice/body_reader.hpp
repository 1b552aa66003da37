#pragma once

#include <cstdint>
#include <sluice/body.hpp>
#include <string>
#include <string_view>
#include <utility>

namespace sluice {

/// Up to `length` bytes of a body.
inline std::string bytes_at(const Body& body, std::uint64_t offset, std::uint64_t length) {
  std::string bytes;
  if (offset < body.size()) {
    body.read([&](std::string_view piece) { bytes += piece; }, offset, length);
  }
  return bytes;
}

/// Reads a body for a library that asks for each piece. The body must not change meanwhile.
class BodyReader {
 public:
  explicit BodyReader(Body body, std::uint64_t piece_size = std::uint64_t{256} << 10U)
      : body_(std::move(body)), piece_size_(piece_size) {}

  /// Empty at the end. It lasts until the next call.
  std::string_view next() {
    piece_.clear();
    if (offset_ < body_.size()) {
      body_.read([&](std::string_view bytes) { piece_ += bytes; }, offset_, piece_size_);
    }
    offset_ += piece_.size();
    return piece_;
  }

  std::uint64_t offset() const { return offset_; }
  std::uint64_t size() const { return body_.size(); }
  void seek(std::uint64_t offset) { offset_ = offset; }

 private:
  Body body_;
  std::uint64_t piece_size_;
  std::uint64_t offset_ = 0;
  std::string piece_;
};

}  // namespace sluice
