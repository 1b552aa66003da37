// Finds out what a packed body is, and walks through the files in it.
#pragma once

#include <cstdint>
#include <functional>
#include <sluice/run.hpp>
#include <string>

#include "compression.hpp"

namespace archives {

enum class Container : std::uint8_t { none, zip, tar };

struct Packing {
  Compression compression = Compression::none;
  Container container = Container::none;

  bool is_plain() const { return compression == Compression::none && container == Container::none; }
  std::string_view media_type() const;
};

/// By the first bytes. An old or empty tar has no mark there, so for that the name counts too. Invalid for a kind of
/// archive that cannot be opened.
Packing packing_of(sluice::Run& run, const sluice::Body& body, const std::string& name);

struct Walk {
  std::string patterns;  ///< Which members are wanted.
  std::uint64_t max_members = 0;
  /// Is told of bytes that are said to come, so that it can refuse them at once.
  std::function<void(std::uint64_t)> expect;
  /// Is told of bytes that were unpacked, but are no wanted file's.
  std::function<void(std::uint64_t)> count;
  /// Must read `content` to its end. The one file of a gzip or zstd has an empty path.
  std::function<void(const std::string& path, const Source& content)> visit;
  /// Is told how far the archive has been read.
  std::function<void(std::uint64_t)> reach = [](std::uint64_t) {};
};

/// Reads all of the body, and gives the number of files that it has passed over. Invalid if any part is damaged, or a
/// wanted member is no plain file or has the name of another.
std::uint64_t walk_through(sluice::Run& run, const sluice::Body& body, Packing packing, const Walk& walk);

}  // namespace archives
