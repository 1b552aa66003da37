#pragma once

#include <filesystem>

namespace sluice::core {

/// Runs a host until a signal stops it or, with `until_idle`, nothing more can be done. Returns the exit status.
int serve(const std::filesystem::path& home, bool until_idle);

}  // namespace sluice::core
