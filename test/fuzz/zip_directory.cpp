// A zip's directory is refused, or has no more entries than are allowed and than the file has room for.
#include "archive/zip_directory.hpp"

#include "in_memory.hpp"
#include "target.hpp"

FUZZ_TARGET(input) {
  constexpr std::uint64_t most_entries = 4;
  constexpr std::uint64_t entry_size = 46;
  fuzz::BodyInMemory zip(input);
  archives::ZipDirectory directory;
  if (fuzz::accepts([&] { directory = archives::read_zip_directory(sluice::Body(&zip), most_entries); })) {
    REQUIRE(directory.entries <= most_entries);
    REQUIRE(directory.entries * entry_size <= input.size() && directory.end <= input.size());
  }
}
