// A plugin that includes this links OpenSSL::Crypto.
#pragma once

#include <sluice/posix.hpp>
#include <sluice/sha256.hpp>

namespace sluice {

/// The SHA-256 of the first `length` bytes.
inline std::string digest_of_file(const std::filesystem::path& file, std::uint64_t length = UINT64_MAX) {
  Sha256 digest;
  read_all(open_file(file, O_RDONLY | O_NONBLOCK).get(), file.native(), [&](std::string_view piece) {
    piece = piece.substr(0, std::min<std::uint64_t>(length, piece.size()));
    length -= piece.size();
    digest.add(piece);
  });
  return digest.finish();
}

}  // namespace sluice
