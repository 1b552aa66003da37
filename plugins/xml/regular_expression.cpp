#include "regular_expression.hpp"

#include <fmt/format.h>

#include <sluice/payload/pcre.hpp>

namespace sluice::xml {
namespace {

using payload::pcre_message;
using payload::pcre_units;

constexpr auto compile_options = PCRE2_UTF | PCRE2_UCP | PCRE2_NEVER_BACKSLASH_C | PCRE2_AUTO_CALLOUT;

/// In PCRE2's own notation, in which only $ means anything.
std::string substitution(const std::vector<ValueTemplate::Piece>& pieces) {
  std::string text;
  for (const auto& piece : pieces) {
    for (const char letter : piece.text) {
      text.append(letter == '$' ? 2 : 1, letter);
    }
    text += piece.group ? fmt::format("${{{}}}", *piece.group) : "";
  }
  return text;
}

}  // namespace

RegularExpression::RegularExpression(const std::string& pattern) {
  const std::unique_ptr<pcre2_compile_context, void (*)(pcre2_compile_context*)> settings(
      pcre2_compile_context_create(nullptr), pcre2_compile_context_free);
  pcre2_set_newline(settings.get(), PCRE2_NEWLINE_ANYCRLF);
  int error = 0;
  PCRE2_SIZE offset = 0;
  code_.reset(pcre2_compile(pcre_units(pattern), pattern.size(), compile_options, &error, &offset, settings.get()),
              pcre2_code_free);
  if (!code_) {
    throw invalid(fmt::format("{} is not a regular expression: {} at offset {}", in_quotes(pattern),
                              pcre_message(error), offset));
  }
}

std::uint32_t RegularExpression::groups() const {
  std::uint32_t count = 0;
  pcre2_pattern_info(code_.get(), PCRE2_INFO_CAPTURECOUNT, &count);
  return count;
}

RegularExpression::Replaced RegularExpression::replace_all(std::string_view text,
                                                           const std::vector<ValueTemplate::Piece>& replacement,
                                                           std::size_t limit) const {
  const std::string with = substitution(replacement);
  std::string result;
  PCRE2_SIZE length = 0;
  int outcome = PCRE2_ERROR_NOMEMORY;
  // PCRE2 can tell how much room it needs, but only by going through all of a result that may be of any length.
  for (std::size_t room = text.size() + text.size() / 4 + 256; outcome == PCRE2_ERROR_NOMEMORY; room *= 4) {
    if (result.size() > limit) {
      throw invalid(fmt::format("the result would be longer than {} bytes", limit));
    }
    // With a zero byte at its end.
    length = std::min(room, limit + 1);
    result.resize(length);
    payload::MatchLimits limits(100'000'000 + 200 * text.size());
    constexpr auto options = PCRE2_SUBSTITUTE_GLOBAL | PCRE2_SUBSTITUTE_UNSET_EMPTY;
    outcome = pcre2_substitute(code_.get(), pcre_units(text), text.size(), 0, options, nullptr, limits.context(),
                               pcre_units(with), with.size(), reinterpret_cast<PCRE2_UCHAR*>(result.data()), &length);
  }
  if (outcome < 0) {
    throw invalid("cannot search and replace: " + pcre_message(outcome));
  }
  result.resize(length);
  return {std::move(result), static_cast<std::uint64_t>(outcome)};
}

}  // namespace sluice::xml
