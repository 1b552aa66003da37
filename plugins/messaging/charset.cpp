#include "charset.hpp"

#include <iconv.h>

#include <array>

namespace messaging {
namespace {

constexpr const char* utf8 = "UTF-8";

using Descriptor = std::unique_ptr<void, decltype(&iconv_close)>;

Descriptor open_conversion(const std::string& from, const std::string& to) {
  const std::string& foreign = from == utf8 ? to : from;
  // An empty name would mean the locale's character set, and a suffix such as //IGNORE would let text be lost.
  if (!foreign.empty() && foreign.find_first_of(std::string_view("/\0", 2)) == std::string::npos) {
    if (iconv_t opened = iconv_open(to.c_str(), from.c_str()); reinterpret_cast<std::intptr_t>(opened) != -1) {
      return {opened, iconv_close};
    }
  }
  throw sluice::invalid("Encoding " + sluice::in_quotes(foreign) + " is not a character set; `iconv -l` lists them");
}

/// Converts pieces of text, which may end in the middle of a character.
class Converter {
 public:
  Converter(sluice::Run& run, const std::string& from, const std::string& to)
      : run_(run), descriptor_(open_conversion(from, to)), output_(run.new_body()) {
    complaint_ = "not valid " + from + (to == utf8 ? "" : ", or a character that " + to + " lacks");
  }

  /// `offset` is where the piece lies in the text.
  void feed(std::string_view piece, std::uint64_t offset) {
    offset -= pending_.size();
    pending_ += piece;
    char* next = pending_.data();
    std::size_t left = pending_.size();
    int outcome = E2BIG;
    while (outcome == E2BIG) {
      outcome = convert(&next, &left);
    }
    pending_offset_ = offset + pending_.size() - left;
    pending_.erase(0, pending_.size() - left);
    if (outcome == EILSEQ) {
      throw sluice::invalid("the bytes at offset " + std::to_string(pending_offset_) + " are " + complaint_ +
                            "; check Encoding, or use TransferMode BINARY");
    }
  }

  /// Feeds the text from `offset` to its end, and gives all that was converted.
  sluice::Body finish(const sluice::Body& text, std::uint64_t offset) {
    const auto feed_piece = [&](std::string_view piece) {
      run_.progress(offset, text.size());
      feed(piece, offset);
      offset += piece.size();
    };
    text.read(feed_piece, offset);
    if (!pending_.empty()) {
      throw sluice::invalid("the text ends in the middle of the character at offset " +
                            std::to_string(pending_offset_));
    }
    // An encoding with shift states has to return to its first one.
    convert(nullptr, nullptr);
    return output_;
  }

 private:
  /// Gives 0, or the `errno` with which iconv stopped.
  int convert(char** input, std::size_t* left) {
    std::array<char, 65536> buffer;
    char* end = buffer.data();
    std::size_t room = buffer.size();
    const int outcome = iconv(descriptor_.get(), input, left, &end, &room) == std::size_t(-1) ? errno : 0;
    output_.append({buffer.data(), buffer.size() - room});
    return outcome;
  }

  sluice::Run& run_;
  Descriptor descriptor_;
  sluice::Body output_;
  std::string complaint_;
  std::string pending_;
  std::uint64_t pending_offset_ = 0;
};

/// What the first `length` bytes of a text are replaced with.
struct Opening {
  std::string text;
  std::uint64_t length = 0;
};

/// The opening that UTF-8 text needs in `encoding`: no byte-order mark, and an XML declaration that names it.
Opening opening_for(const sluice::Body& text, const std::string& encoding) {
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  constexpr std::uint64_t longest_declaration = 256;
  std::string head;
  text.read([&](std::string_view piece) { head += piece; }, 0, longest_declaration);
  const std::size_t start = head.starts_with(mark) ? mark.size() : 0;
  const std::size_t end = head.find("?>");
  if (head.compare(start, 6, "<?xml ") != 0 || end == std::string::npos) {
    return {"", start};
  }
  const std::size_t attribute = head.find("encoding");
  const bool declared = attribute < end;
  const std::size_t open = head.find_first_of("\"'", declared ? attribute : 0);
  const std::size_t close = open < end ? head.find(head[open], open + 1) : end;
  if (close >= end || (!declared && sluice::same_name(encoding, utf8))) {
    return {"", start};
  }
  if (declared) {
    return {head.substr(start, open + 1 - start) + encoding, close};
  }
  return {head.substr(start, close + 1 - start) + " encoding=" + sluice::in_quotes(encoding), close + 1};
}

}  // namespace

void check_encoding(const std::string& encoding) { open_conversion(utf8, encoding); }

sluice::Body to_utf8(sluice::Run& run, const sluice::Body& text, const std::string& encoding) {
  const sluice::Body converted = Converter(run, encoding, utf8).finish(text, 0);
  const Opening opening = opening_for(converted, utf8);
  sluice::Body result = run.new_body();
  result.append(opening.text);
  result.append(converted, opening.length);
  return result;
}

sluice::Body from_utf8(sluice::Run& run, const sluice::Body& text, const std::string& encoding) {
  const Opening opening = opening_for(text, encoding);
  Converter converter(run, utf8, encoding);
  converter.feed(opening.text, 0);
  return converter.finish(text, opening.length);
}

}  // namespace messaging
