// The support archive. All that goes into it passes through `sluice config mask`.
#pragma once

#include <sluice/host.hpp>

namespace support {

/// Writes a new archive in `folder`, which then keeps only the newest few. Returns its path.
std::filesystem::path collect(sluice::Host& host, const std::filesystem::path& folder, std::size_t kept);

/// Adds what the patterns find, under "files/", whole or not at all. What is missing or unreadable is noted there.
void add_files(sluice::Host& host, const std::filesystem::path& archive, const std::vector<std::string>& patterns);

}  // namespace support
