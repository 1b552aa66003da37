#pragma once

#include <sluice/services/local_files.h>

#include <sluice/run.hpp>

namespace sluice {

/// Stages a file at an absolute path. local_files.h has the rules.
inline void write_local_file(Run& run, const std::filesystem::path& path, const Body& content,
                             sluice_creation_mode mode) {
  const auto files = run.host().service<sluice_local_files>(SLUICE_LOCAL_FILES);
  abi::call(files->write, files->self, run.handle(), abi::str(path.native()), content.handle(), mode);
}

}  // namespace sluice
