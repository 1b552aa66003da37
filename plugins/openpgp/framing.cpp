// Packets are described in RFC 4880, section 4, and armour in section 6.
#include "framing.hpp"

#define ZLIB_CONST
#include <bzlib.h>
#include <zlib.h>

#include <functional>
#include <memory>
#include <optional>
#include <sluice/body_reader.hpp>
#include <sluice/payload/expansion.hpp>

#include "armour.hpp"
#include "streams.hpp"

namespace openpgp {
namespace {

using sluice::Body;
using sluice::invalid;

enum class Tag : std::uint8_t {
  key_for_recipient = 1,
  signature = 2,
  key_for_passphrase = 3,
  signature_follows = 4,
  compressed = 8,
  encrypted_unprotected = 9,
  marker = 10,
  literal = 11,
  encrypted = 18,
  encrypted_aead = 20,
};

sluice::Error no_message() { return invalid("the body is no OpenPGP message"); }
sluice::Error cut_short() { return invalid("the OpenPGP message is cut short"); }
sluice::Error followed() {
  return invalid("the OpenPGP message has other data after its end, such as a second message");
}

/// Walks over the outermost packets.
class Packets {
 public:
  Packets(sluice::Run& run, const Body& body) : run_(run), reader_(body) {}

  bool at_end() { return piece_.empty() && reader_.offset() == reader_.size(); }
  std::uint64_t offset() const { return reader_.offset(); }

  /// Reads the head of the next one. None if it has no such head.
  std::optional<Tag> begin() {
    const unsigned first = number(1);
    if ((first & 0x80U) == 0) {
      return std::nullopt;
    }
    is_open_ended_ = false;
    if ((first & 0x40U) != 0) {
      read_length();
      return static_cast<Tag>(first & 0x3fU);
    }
    is_open_ended_ = (first & 3U) == 3;
    left_ = is_open_ended_ ? 0 : number(1U << (first & 3U));
    return static_cast<Tag>((first >> 2U) & 0x0fU);
  }

  /// Whether the packet takes all the rest of the input, and does not say its length.
  bool is_open_ended() const { return is_open_ended_; }

  /// The next piece of the packet, or an empty one at its end.
  std::string_view read() {
    if (is_open_ended_) {
      return at_end() ? std::string_view() : take(Body::all);
    }
    while (left_ == 0 && has_more_parts_) {
      read_length();
    }
    const std::string_view piece = left_ == 0 ? std::string_view() : take(left_);
    left_ -= piece.size();
    return piece;
  }

 private:
  std::string_view take(std::uint64_t most) {
    if (piece_.empty()) {
      run_.progress(reader_.offset(), reader_.size());
      piece_ = reader_.next();
    }
    if (piece_.empty()) {
      throw cut_short();
    }
    const std::string_view taken = piece_.substr(0, most);
    piece_.remove_prefix(taken.size());
    return taken;
  }

  std::uint32_t number(unsigned size) {
    std::uint32_t value = 0;
    while (size-- > 0) {
      value = (value << 8U) | static_cast<unsigned char>(take(1).front());
    }
    return value;
  }

  void read_length() {
    const std::uint32_t first = number(1);
    has_more_parts_ = first >= 224 && first < 255;
    if (has_more_parts_) {
      left_ = std::uint64_t{1} << (first & 0x1fU);
    } else if (first == 255) {
      left_ = number(4);
    } else if (first >= 192) {
      left_ = ((first - 192) << 8U) + number(1) + 192;
    } else {
      left_ = first;
    }
  }

  sluice::Run& run_;
  sluice::BodyReader reader_;
  std::string_view piece_;
  std::uint64_t left_ = 0;
  bool has_more_parts_ = false;
  bool is_open_ended_ = false;
};

sluice::Error no_memory() { return sluice::unavailable("there is no memory for the compression"); }
sluice::Error undecodable() { return invalid("the OpenPGP message is damaged: it cannot be decompressed"); }

/// Takes bytes from the start of `input`, fills some of `output`, and says how much. None at the end of the stream.
using Expand = std::function<std::optional<std::size_t>(std::string_view& input, std::string& output)>;

Expand expand_deflate(int window_bits) {
  const std::shared_ptr<z_stream> stream(new z_stream{}, [](z_stream* one) {
    inflateEnd(one);
    delete one;
  });
  if (inflateInit2(stream.get(), window_bits) != Z_OK) {
    throw no_memory();
  }
  return [stream](std::string_view& input, std::string& output) {
    stream->next_in = reinterpret_cast<const Bytef*>(input.data());
    stream->avail_in = static_cast<uInt>(input.size());
    stream->next_out = reinterpret_cast<Bytef*>(output.data());
    stream->avail_out = static_cast<uInt>(output.size());
    const int status = inflate(stream.get(), Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
      throw undecodable();
    }
    input.remove_prefix(input.size() - stream->avail_in);
    return status == Z_STREAM_END ? std::nullopt : std::optional(output.size() - stream->avail_out);
  };
}

Expand expand_bzip2() {
  const std::shared_ptr<bz_stream> stream(new bz_stream{}, [](bz_stream* one) {
    BZ2_bzDecompressEnd(one);
    delete one;
  });
  if (BZ2_bzDecompressInit(stream.get(), 0, 0) != BZ_OK) {
    throw no_memory();
  }
  return [stream](std::string_view& input, std::string& output) {
    stream->next_in = const_cast<char*>(input.data());  // libbz2 only reads it.
    stream->avail_in = static_cast<unsigned>(input.size());
    stream->next_out = output.data();
    stream->avail_out = static_cast<unsigned>(output.size());
    const int status = BZ2_bzDecompress(stream.get());
    if (status != BZ_OK && status != BZ_STREAM_END) {
      throw status == BZ_MEM_ERROR ? no_memory() : undecodable();
    }
    input.remove_prefix(input.size() - stream->avail_in);
    return status == BZ_STREAM_END ? std::nullopt : std::optional(output.size() - stream->avail_out);
  };
}

/// By the first byte of a compressed packet. Empty for an algorithm that is not known, or for none.
Expand expander_for(std::string_view packet) {
  constexpr char raw_deflate = 1;
  constexpr char with_zlib_header = 2;
  constexpr char bzip2 = 3;
  if (packet.starts_with(raw_deflate) || packet.starts_with(with_zlib_header)) {
    return expand_deflate(packet.starts_with(raw_deflate) ? -MAX_WBITS : MAX_WBITS);
  }
  return packet.starts_with(bzip2) ? expand_bzip2() : nullptr;
}

/// gpg writes a signed message as one compressed packet without a length. Only expanding it shows where it ends.
void require_end_of_compression(sluice::Run& run, Packets& packets, std::uint64_t max_size) {
  std::string_view piece = packets.read();
  const Expand expand = expander_for(piece);
  if (!expand) {
    return;
  }
  piece.remove_prefix(1);
  std::string output(std::size_t{128} << 10U, '\0');
  // The packets inside have heads and signatures besides the content.
  const std::uint64_t slack = max_size / 100 + (std::uint64_t{1} << 20U);
  for (std::uint64_t total = 0;;) {
    piece = piece.empty() ? packets.read() : piece;
    const bool has_input = !piece.empty();
    const auto made = expand(piece, output);
    if (!made) {
      break;
    }
    if (!has_input && *made == 0) {
      throw cut_short();
    }
    total += *made;
    sluice::payload::SizeLimit(max_size).expect(total - std::min(total, slack));
    run.progress(packets.offset(), run.body().size());
  }
  if (!piece.empty() || !packets.read().empty()) {
    throw followed();
  }
}

/// Each of these costs a slow calculation.
void limit_packets(std::uint64_t all, std::uint64_t for_passphrases) {
  if (all > 1000 || for_passphrases > 8) {
    throw invalid("the OpenPGP message has more than 1,000 recipients and signatures, or more than 8 passphrases");
  }
}

Message::Form form_of_packets(sluice::Run& run, const Body& body, std::uint64_t max_size) {
  Packets packets(run, body);
  std::optional<Message::Form> form;
  std::uint64_t signatures_owed = 0;
  std::uint64_t for_passphrases = 0;
  for (std::uint64_t count = 1; !packets.at_end(); ++count) {
    if (form && signatures_owed == 0) {
      throw followed();
    }
    const std::optional<Tag> tag = packets.begin();
    if (form && tag != Tag::signature) {
      throw followed();
    }
    if (form) {
      --signatures_owed;
    } else if (tag == Tag::encrypted_unprotected) {
      throw invalid(
          "the message has no integrity protection (MDC), so a change to it could not be noticed; its sender "
          "must use a newer program or key");
    } else if (tag == Tag::encrypted || tag == Tag::encrypted_aead) {
      form = Message::Form::encrypted;
    } else if (tag == Tag::literal || tag == Tag::compressed) {
      form = Message::Form::not_encrypted;
    } else if (tag == Tag::signature_follows) {
      ++signatures_owed;
    } else if (tag == Tag::key_for_passphrase) {
      ++for_passphrases;
    } else if (tag != Tag::key_for_recipient && tag != Tag::marker && tag != Tag::signature) {
      throw no_message();
    }
    limit_packets(count, for_passphrases);
    if (tag == Tag::compressed && packets.is_open_ended()) {
      require_end_of_compression(run, packets, max_size);
    }
    while (!packets.read().empty()) {
    }
  }
  if (!form || signatures_owed > 0) {
    throw invalid("the OpenPGP message is cut short, or is only a signature");
  }
  return *form;
}

/// Where the armour begins, after the byte-order mark and the blank lines that an editor may have put before it.
std::optional<std::size_t> start_of_armour(std::string_view head) {
  const std::size_t start = head.find_first_not_of(" \t\r\n", head.starts_with("\xef\xbb\xbf") ? 3 : 0);
  if (start == std::string_view::npos || !head.substr(start).starts_with(armour_start)) {
    return std::nullopt;
  }
  return start;
}

/// The first line that ends an armour must be the last of the body. A clear-signed text cannot have such a line, since
/// "- " is put before each of its lines that begins with a dash.
void require_one_armour(sluice::Run& run, const Body& body) {
  sluice::BodyReader reader(body);
  std::string window;
  std::size_t found = std::string::npos;
  while (found == std::string::npos) {
    run.progress(reader.offset(), reader.size());
    const std::string_view piece = reader.next();
    if (piece.empty()) {
      throw cut_short();
    }
    window.erase(0, window.size() - std::min(window.size(), armour_end.size()));
    found = window.append(piece).find(armour_end);
  }
  constexpr std::uint64_t most = 4096;
  const std::uint64_t place = reader.offset() - window.size() + found + armour_end.size();
  const std::string rest = sluice::bytes_at(body, place, most);
  const std::string_view words = sluice::trim(rest);
  if (body.size() - place > most || (words != "MESSAGE-----" && words != "SIGNATURE-----")) {
    throw words.size() < std::string_view("MESSAGE-----").size() ? cut_short() : followed();
  }
}

Body without_armour(sluice::Run& run, const Body& body) {
  Body bytes = run.new_body();
  const Input input(run, body);
  Output output(input, [&](std::string_view piece) { bytes.append(piece); });
  const rnp_result_t result = rnp().dearmor(input.get(), output.get());
  output.finish();
  if (result != RNP_SUCCESS) {
    throw invalid("the armour of the OpenPGP message is damaged");
  }
  return bytes;
}

std::string head_of(const Body& body) { return sluice::bytes_at(body, 0, 1024); }

}  // namespace

bool looks_encrypted(const Body& body) {
  const std::string head = head_of(body);
  if (head.find("-----BEGIN PGP MESSAGE-----") != std::string::npos) {
    return true;
  }
  // A text can begin with a byte that would do for a packet's, but the version that follows is a control character.
  const auto byte = [&](std::size_t place) {
    return place < head.size() ? static_cast<unsigned char>(head[place]) : 0U;
  };
  const bool is_new = (byte(0) & 0x40U) != 0;
  const auto tag = static_cast<Tag>(is_new ? byte(0) & 0x3fU : (byte(0) >> 2U) & 0x0fU);
  const std::size_t new_length = byte(1) == 255 ? 5 : (byte(1) >= 192 ? 2 : 1);
  const std::size_t content = 1 + (is_new ? new_length : 1U << (byte(0) & 3U));
  if ((byte(0) & 0x80U) == 0 || content >= head.size()) {
    return false;
  }
  if (tag == Tag::marker) {
    return head.substr(content, 3) == "PGP";
  }
  return (tag == Tag::key_for_recipient || tag == Tag::key_for_passphrase) && byte(content) >= 2 && byte(content) <= 6;
}

Message one_message(sluice::Run& run, const Body& body, std::uint64_t max_size) {
  if (body.size() == 0) {
    throw invalid("the body is empty, and so no OpenPGP message");
  }
  const std::string head = head_of(body);
  const auto start = start_of_armour(head);
  if (!start && head.find(armour_start) != std::string::npos) {
    throw invalid("the OpenPGP message has other text before it, which nothing protects");
  }
  if (!start) {
    return {body, form_of_packets(run, body, max_size)};
  }
  const Body armoured = without_trailing_blanks(run, body, *start);
  require_one_armour(run, armoured);
  if (head.substr(*start + armour_start.size()).starts_with("SIGNED MESSAGE")) {
    return {armoured, Message::Form::clear_signed};
  }
  const Body bytes = without_armour(run, armoured);
  return {bytes, form_of_packets(run, bytes, max_size)};
}

}  // namespace openpgp
