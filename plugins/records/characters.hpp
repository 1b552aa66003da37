// Between the character set that a ContentType names and UTF-8, which is all that JSON knows.
#pragma once

#include <optional>
#include <sluice/content_type.hpp>
#include <sluice/payload/charset.hpp>
#include <sluice/run.hpp>

namespace sluice::records {

/// The option `charset`, or else UTF-8.
std::string charset_of(const ContentType& type);

/// An option that is TRUE or FALSE, if it is given.
std::optional<bool> switch_of(const ContentType& type, std::string_view option);

/// The names in an option that has commas between them.
std::vector<std::string> names_in(const ContentType& type, std::string_view option);

/// The option `lineend`, as characters.
std::string_view line_end_of(const ContentType& type, std::string_view fallback = "\n");

/// Invalid unless the options charset, byteordermark and lineend can work.
void check_text_options(const ContentType& type);

/// Reads a body from its first byte, and gives up when the run must.
payload::Feed feed_of(Run& run, const Body& body);

/// The body in UTF-8, with no byte-order mark. One that claims to be UTF-8 is not checked, so that its reader can
/// tell which record has the bad bytes.
Body in_utf8(Run& run, const ContentType& type, const Body& body);

/// Takes UTF-8, and writes it in the type's character set. A character that this lacks is invalid.
class TextOutput {
 public:
  TextOutput(const ContentType& type, const payload::Sink& bytes);

  void operator()(std::string_view text);
  void finish();

 private:
  Error misfit(std::string_view text) const;

  const payload::Sink& bytes_;
  std::string charset_;
  std::optional<payload::Converter> converter_;
  bool owes_mark_ = false;
};

}  // namespace sluice::records
