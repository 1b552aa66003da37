// The offsets in records are those of PKWARE's APPNOTE, 4.3.7 and 4.3.12 to 4.3.16.
#include "zip_directory.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sluice/body_reader.hpp>
#include <string>

namespace archives {
namespace {

using sluice::bytes_at;
using sluice::invalid;

constexpr std::size_t end_size = 22;

/// In a field of four bytes, this says that the value is in a Zip64 record.
constexpr std::uint64_t in_zip64 = 0xffffffff;

sluice::Error damaged(std::string_view how) { return invalid("the zip is damaged: " + std::string(how)); }

/// Some bytes of the zip, with little-endian numbers in them.
struct Record {
  std::string bytes;

  Record(const sluice::Body& zip, std::uint64_t offset, std::uint64_t size) : bytes(bytes_at(zip, offset, size)) {
    if (bytes.size() < size) {
      throw damaged("its directory points past its end");
    }
  }

  std::uint64_t number(std::size_t offset, std::size_t size) const {
    std::uint64_t value = 0;
    while (size-- > 0) {
      value = (value << 8U) | static_cast<unsigned char>(bytes[offset + size]);
    }
    return value;
  }
};

/// The end record is followed by a comment of up to 64 KiB, and perhaps by zeros that fill a block.
std::uint64_t find_end_record(const sluice::Body& zip) {
  constexpr std::string_view signature = "PK\5\6";
  const std::uint64_t start = zip.size() - std::min(zip.size(), std::uint64_t{128} << 10U);
  const Record tail(zip, start, zip.size() - start);
  const std::size_t last_data = tail.bytes.find_last_not_of('\0');
  bool is_followed = false;
  for (std::size_t at = tail.bytes.size(); at > 0 && (at = tail.bytes.rfind(signature, at - 1)) != std::string::npos;) {
    if (at + end_size <= tail.bytes.size()) {
      const std::uint64_t end = at + end_size + tail.number(at + 20, 2);
      if (end > last_data && end <= tail.bytes.size()) {
        return start + at;
      }
      is_followed = end <= last_data;
    }
  }
  throw invalid(is_followed ? "the zip has other data after its end"
                            : "the zip is cut short: the directory at its end is missing");
}

struct Extent {
  std::uint64_t entries = 0;
  std::uint64_t size = 0;
  std::uint64_t start = 0;
  std::uint64_t end = 0;  ///< Where the record that follows the directory lies.
};

Extent find_directory(const sluice::Body& zip, std::uint64_t end_record) {
  constexpr std::size_t locator_size = 20;
  const Record end(zip, end_record, end_size);
  if (end_record >= locator_size) {
    if (const Record locator(zip, end_record - locator_size, locator_size); locator.bytes.starts_with("PK\6\7")) {
      const std::uint64_t place = locator.number(8, 8);
      const Record large(zip, place, 56);
      if (!large.bytes.starts_with("PK\6\6")) {
        throw damaged("its Zip64 record is not where it should be");
      }
      return {large.number(32, 8), large.number(40, 8), large.number(48, 8), place};
    }
  }
  if (end.number(4, 2) != 0) {
    throw invalid("the zip is one part of several, which must be joined first");
  }
  return {end.number(10, 2), end.number(12, 4), end.number(16, 4), end_record};
}

/// No checksum covers a member's name, but the zip has it twice.
void compare_names(const sluice::Body& zip, std::uint64_t member, const std::string& name) {
  constexpr std::size_t header_size = 30;
  const Record header(zip, member, header_size + name.size());
  if (header.number(26, 2) != name.size() || !header.bytes.ends_with(name)) {
    throw damaged("a member has another name than the directory gives it");
  }
}

}  // namespace

sluice::Error too_many_members(std::uint64_t limit) {
  return invalid(fmt::format("the archive has more members than MaxMembers, {}", limit));
}

ZipDirectory read_zip_directory(const sluice::Body& zip, std::uint64_t max_entries) {
  constexpr std::size_t entry_size = 46;
  const std::uint64_t end_record = find_end_record(zip);
  const Extent extent = find_directory(zip, end_record);
  if (extent.start > extent.end || extent.size != extent.end - extent.start) {
    throw damaged("its directory is not where it should be, as when bytes are lost or added");
  }
  if (extent.entries > max_entries) {
    throw too_many_members(max_entries);
  }
  ZipDirectory directory{.entries = extent.entries, .end = end_record + end_size};
  std::uint64_t place = extent.start;
  for (std::uint64_t count = 0; count < extent.entries; ++count) {
    const Record entry(zip, place, entry_size);
    if (!entry.bytes.starts_with("PK\1\2")) {
      throw damaged("its directory lacks an entry");
    }
    const Record name(zip, place + entry_size, entry.number(28, 2));
    if (const std::uint64_t member = entry.number(42, 4); member != in_zip64) {
      compare_names(zip, member, name.bytes);
    }
    if (const std::uint64_t size = entry.number(24, 4); size != in_zip64) {
      directory.content_size += size;
    }
    place += entry_size + name.bytes.size() + entry.number(30, 2) + entry.number(32, 2);
  }
  if (place != extent.end) {
    throw damaged("its directory has another number of entries than it says");
  }
  return directory;
}

}  // namespace archives
