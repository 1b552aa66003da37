#pragma once

#include "base/log.hpp"
#include "tracing/trace.hpp"
#include "work/frame.hpp"

namespace sluice::core {

/// Makes what a run holds fit to be shown: short, and without secrets.
class Lens {
 public:
  /// `of_flows` knows the secrets of flows that the host has not read. Both logs must outlive this.
  Lens(const Log& of_host, const Log& of_flows, std::size_t most_bytes)
      : of_host_(of_host), of_flows_(of_flows), most_bytes_(most_bytes) {}

  std::string text(std::string_view text) const;
  Headers headers(const Headers& headers) const;
  BodyExcerpt bytes(std::string_view bytes) const { return excerpt(bytes, bytes.size()); }
  BodyExcerpt body(const Body& body) const;

  /// Most steps of a large input are never shown, and masking takes time. So a shot still has its secrets, until it
  /// is developed.
  FrameShot shoot(const Frame& frame) const { return {frame.kind, frame.headers, start_of(frame.body)}; }
  FrameShot develop(const FrameShot& shot) const;

 private:
  BodyExcerpt start_of(const Body& body) const;
  BodyExcerpt excerpt(std::string_view start, std::uint64_t size) const;

  const Log& of_host_;
  const Log& of_flows_;
  const std::size_t most_bytes_;
};

}  // namespace sluice::core
