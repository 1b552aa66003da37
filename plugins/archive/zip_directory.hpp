// A zip ends with a directory of its members. libarchive takes whatever of that it can find: it reads only the last of
// two zips that were joined, passes over members that share their data, and holds the whole directory in memory. So the
// directory is checked first.
#pragma once

#include <cstdint>
#include <sluice/body.hpp>

namespace archives {

struct ZipDirectory {
  std::uint64_t entries = 0;
  std::uint64_t content_size = 0;  ///< What the entries say that they hold. The truth may be more.
  std::uint64_t end = 0;           ///< Where the zip ends, without its comment.
};

/// Invalid if the directory is missing, does not fit the file, or has more than `max_entries`.
ZipDirectory read_zip_directory(const sluice::Body& zip, std::uint64_t max_entries);

sluice::Error too_many_members(std::uint64_t limit);

}  // namespace archives
