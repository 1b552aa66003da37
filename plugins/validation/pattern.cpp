#include "pattern.hpp"

#include <fmt/format.h>

#include <sluice/error.hpp>
#include <sluice/payload/pcre.hpp>
#include <sluice/text.hpp>

namespace sluice::validation {

using payload::pcre_message;
using payload::pcre_units;

Pattern::Pattern(std::string text) : text_(std::move(text)) {
  constexpr auto options = PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C | PCRE2_AUTO_CALLOUT | PCRE2_DOLLAR_ENDONLY |
                           PCRE2_ALT_BSUX | PCRE2_ALLOW_EMPTY_CLASS | PCRE2_MATCH_UNSET_BACKREF;
  int error = 0;
  PCRE2_SIZE offset = 0;
  code_.reset(pcre2_compile(pcre_units(text_), text_.size(), options, &error, &offset, nullptr), pcre2_code_free);
  if (!code_) {
    throw invalid(
        fmt::format("{} is not a regular expression: {} at offset {}", in_quotes(text_), pcre_message(error), offset));
  }
}

bool Pattern::is_found_in(std::string_view text, std::uint64_t& effort) const {
  payload::MatchLimits limits(effort);
  const std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> match(pcre2_match_data_create(1, nullptr),
                                                                             pcre2_match_data_free);
  if (!match) {
    throw std::bad_alloc();
  }
  const int outcome = pcre2_match(code_.get(), pcre_units(text), text.size(), 0, 0, match.get(), limits.context());
  effort = limits.effort_left();
  if (outcome < 0 && outcome != PCRE2_ERROR_NOMATCH) {
    throw invalid(fmt::format("the pattern {} cannot be tried: {}", in_quotes(text_), pcre_message(outcome)));
  }
  return outcome >= 0;
}

}  // namespace sluice::validation
