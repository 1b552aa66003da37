#include "compression.hpp"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <string>
#include <utility>

namespace archives {
namespace {

using sluice::invalid;
using sluice::payload::Feed;
using sluice::payload::Sink;

constexpr std::size_t piece_size = std::size_t{128} << 10U;

/// Tells zlib to use the largest window, with gzip's header and trailer.
constexpr int gzip_window = 16 + MAX_WBITS;

sluice::Error out_of_memory() { return sluice::unavailable("there is no memory for the compression"); }

/// What a decoder has made of some input.
struct Decoded {
  std::size_t used = 0;
  std::size_t given = 0;
  bool ends_stream = false;
};

void aim(z_stream& stream, std::string_view input, std::string& output) {
  stream.next_in = reinterpret_cast<const Bytef*>(input.data());
  stream.avail_in = static_cast<uInt>(input.size());
  stream.next_out = reinterpret_cast<Bytef*>(output.data());
  stream.avail_out = static_cast<uInt>(output.size());
}

class GzipDecoder {
 public:
  static constexpr const char* name = "gzip";

  static bool may_begin_with(char byte) { return byte == '\x1f'; }

  GzipDecoder() {
    if (inflateInit2(&stream_, gzip_window) != Z_OK) {
      throw out_of_memory();
    }
  }

  GzipDecoder(const GzipDecoder&) = delete;
  GzipDecoder& operator=(const GzipDecoder&) = delete;
  ~GzipDecoder() { inflateEnd(&stream_); }

  Decoded decode(std::string_view input, std::string& output) {
    aim(stream_, input, output);
    const int status = inflate(&stream_, Z_NO_FLUSH);
    if (status == Z_MEM_ERROR) {
      throw out_of_memory();
    }
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
      throw invalid(std::string("the gzip file is damaged: ") +
                    (stream_.msg != nullptr ? stream_.msg : zError(status)));
    }
    const Decoded decoded{input.size() - stream_.avail_in, output.size() - stream_.avail_out, status == Z_STREAM_END};
    if (decoded.ends_stream) {
      inflateReset(&stream_);
    }
    return decoded;
  }

 private:
  z_stream stream_{};
};

class ZstdDecoder {
 public:
  static constexpr const char* name = "zstd";

  /// A frame of data, or one that is to be skipped.
  static bool may_begin_with(char byte) { return byte == '\x28' || (byte >= '\x50' && byte <= '\x5f'); }

  Decoded decode(std::string_view input, std::string& output) {
    if (!context_) {
      throw out_of_memory();
    }
    ZSTD_inBuffer from{input.data(), input.size(), 0};
    ZSTD_outBuffer to{output.data(), output.size(), 0};
    const std::size_t status = ZSTD_decompressStream(context_.get(), &to, &from);
    switch (ZSTD_getErrorCode(status)) {
      case ZSTD_error_no_error:
        return {from.pos, to.pos, status == 0};
      case ZSTD_error_memory_allocation:
        throw out_of_memory();
      case ZSTD_error_frameParameter_windowTooLarge:
        throw invalid("the zstd file needs a window of more than 128 MiB; compress it without --long");
      default:
        throw invalid(std::string("the zstd file is damaged: ") + ZSTD_getErrorName(status));
    }
  }

 private:
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

template <class Decoder>
class Decompression {
 public:
  explicit Decompression(Source packed) : packed_(std::move(packed)) {}

  std::string_view next() {
    while (true) {
      if (input_.empty()) {
        input_ = packed_();
      }
      if (is_between_streams_ && (input_.empty() || !Decoder::may_begin_with(input_.front()))) {
        skip_padding();
        return {};
      }
      const bool has_input = !input_.empty();
      const Decoded decoded = decoder_.decode(input_, output_);
      input_.remove_prefix(decoded.used);
      is_between_streams_ = decoded.ends_stream;
      if (decoded.given > 0) {
        return {output_.data(), decoded.given};
      }
      if (!has_input && !decoded.ends_stream) {
        throw invalid(std::string("the ") + Decoder::name + " file is cut short");
      }
    }
  }

 private:
  /// Tapes and some mainframes fill the last block with zeros. Anything else could be data that would be lost.
  void skip_padding() {
    for (; !input_.empty(); input_ = packed_()) {
      if (input_.find_first_not_of('\0') != std::string_view::npos) {
        throw invalid(std::string("the ") + Decoder::name + " file has other data after its end");
      }
    }
  }

  Source packed_;
  Decoder decoder_;
  std::string_view input_;
  std::string output_ = std::string(piece_size, '\0');
  bool is_between_streams_ = false;
};

template <class Decoder>
Source decoded_by(Source packed) {
  return [state = std::make_shared<Decompression<Decoder>>(std::move(packed))] { return state->next(); };
}

/// The header has no name and no time, so the same content always gives the same bytes.
void compress_gzip(const Feed& content, const Sink& sink) {
  constexpr int usual_memory = 8;
  z_stream stream{};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, gzip_window, usual_memory, Z_DEFAULT_STRATEGY) != Z_OK) {
    throw out_of_memory();
  }
  const std::unique_ptr<z_stream, decltype(&deflateEnd)> owner(&stream, deflateEnd);
  std::string output(piece_size, '\0');
  const auto pass = [&](std::string_view input, int flush) {
    do {
      aim(stream, input, output);
      if (deflate(&stream, flush) == Z_STREAM_ERROR) {
        throw sluice::failed("zlib cannot compress");
      }
      input.remove_prefix(input.size() - stream.avail_in);
      sink({output.data(), output.size() - stream.avail_out});
    } while (stream.avail_out == 0);
  };
  content([&](std::string_view piece) { pass(piece, Z_NO_FLUSH); });
  pass({}, Z_FINISH);
}

void compress_zstd(const Feed& content, const Sink& sink) {
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  if (!context) {
    throw out_of_memory();
  }
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::string output(piece_size, '\0');
  const auto pass = [&](std::string_view input, ZSTD_EndDirective directive) {
    ZSTD_inBuffer from{input.data(), input.size(), 0};
    std::size_t unwritten = 0;
    do {
      ZSTD_outBuffer to{output.data(), output.size(), 0};
      unwritten = ZSTD_compressStream2(context.get(), &to, &from, directive);
      if (ZSTD_isError(unwritten) != 0) {
        throw sluice::failed(std::string("libzstd cannot compress: ") + ZSTD_getErrorName(unwritten));
      }
      sink({output.data(), to.pos});
    } while (directive == ZSTD_e_end ? unwritten > 0 : from.pos < from.size);
  };
  content([&](std::string_view piece) { pass(piece, ZSTD_e_continue); });
  pass({}, ZSTD_e_end);
}

}  // namespace

Compression compression_of(std::string_view head) {
  if (head.starts_with("\x1f\x8b")) {
    return Compression::gzip;
  }
  const bool is_skippable_frame =
      head.size() >= 4 && (head[0] & '\xf0') == '\x50' && head.substr(1, 3) == "\x2a\x4d\x18";
  return head.starts_with("\x28\xb5\x2f\xfd") || is_skippable_frame ? Compression::zstd : Compression::none;
}

Source decompressed(Compression compression, Source packed) {
  if (compression == Compression::gzip) {
    return decoded_by<GzipDecoder>(std::move(packed));
  }
  return compression == Compression::zstd ? decoded_by<ZstdDecoder>(std::move(packed)) : std::move(packed);
}

void compress(Compression compression, const Feed& content, const Sink& sink) {
  switch (compression) {
    case Compression::none:
      return content(sink);
    case Compression::gzip:
      return compress_gzip(content, sink);
    case Compression::zstd:
      return compress_zstd(content, sink);
  }
}

}  // namespace archives
