#pragma once

#include <map>
#include <sluice/run.hpp>

namespace messaging {

/// Some segments of one file, by their index. They lie in one body, so that small ones do not add up in memory.
class SegmentSet {
 public:
  explicit SegmentSet(const sluice::Run& run) : run_(&run), bytes_(run.new_body()) {}

  /// The inverse of `joined` and `ranges`, for a file of `count` segments. Invalid if they do not fit each other.
  static SegmentSet split(const sluice::Run& run, std::string_view ranges, std::uint64_t count);

  void add(std::uint64_t index, const sluice::Body& body);
  void remove(std::uint64_t index) { extents_.erase(index); }

  std::vector<std::uint64_t> indexes() const;
  sluice::Body at(std::uint64_t index) const;

  /// All of them, in order.
  sluice::Body joined() const;

  /// The value of SegmentRanges: "1-3:512,5-5:40" for three segments of 512 bytes and the fifth, of 40.
  std::string ranges() const;

 private:
  struct Extent {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
  };

  const sluice::Run* run_;
  sluice::Body bytes_;
  std::map<std::uint64_t, Extent> extents_;
};

}  // namespace messaging
