// Character sets, by the names that `iconv -l` lists.
#pragma once

#include <cstdint>
#include <memory>
#include <sluice/payload/stream.hpp>

namespace sluice::payload {

inline constexpr const char* utf8 = "UTF-8";
inline constexpr std::string_view utf8_mark = "\xEF\xBB\xBF";

/// Converts to or from UTF-8. What cannot be converted is invalid, with its offset. For one thread at a time.
class Converter {
 public:
  /// Invalid if there is no such character set. `advice` ends the message about bad bytes.
  Converter(const std::string& from, const std::string& to, std::string_view advice);

  /// A piece may end in the middle of a character. `offset` is where it lies in the text.
  /// The sink is given all that comes before a fault.
  void feed(std::string_view piece, std::uint64_t offset, const Sink& sink);
  void finish(const Sink& sink);

  /// Converts one whole text.
  std::string operator()(std::string_view text, std::uint64_t offset = 0);

 private:
  int convert(char** input, std::size_t* left, const Sink& sink);

  std::shared_ptr<void> descriptor_;
  std::string complaint_;
  std::string pending_;
  std::uint64_t pending_offset_ = 0;
};

/// Names the character set of a text that has no byte-order mark, from its first bytes.
using CharsetChooser = std::function<std::string(std::string_view head)>;

/// Gives the sink a text as UTF-8, without its byte-order mark. Returns the character set that it was in.
std::string decode_text(const Feed& text, const CharsetChooser& choose, std::string_view advice, const Sink& sink);

}  // namespace sluice::payload
