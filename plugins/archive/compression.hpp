// gzip and zstd, by zlib and libzstd themselves. libarchive does not check a gzip's checksum or length, and passes over
// whatever follows the compressed data, so it would call a damaged file good.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <sluice/payload/stream.hpp>
#include <string_view>

namespace archives {

enum class Compression : std::uint8_t { none, gzip, zstd };

/// By a file's first bytes.
Compression compression_of(std::string_view head);

/// Gives the next piece, which lasts until the next call, or an empty one at the end.
using Source = std::function<std::string_view()>;

/// What `packed` holds. Streams that follow one another give one content. The end comes only once every checksum has
/// proved right. Invalid if the input is cut or damaged, or is followed by anything but zeros.
Source decompressed(Compression compression, Source packed);

/// Gives the sink all that the feed has, compressed.
void compress(Compression compression, const sluice::payload::Feed& content, const sluice::payload::Sink& sink);

}  // namespace archives
