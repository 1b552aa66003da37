#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

struct pcre2_real_code_8;

namespace sluice::validation {

/// A regular expression as JSON Schema means it, which is as in JavaScript: \d is an ASCII digit, and $ is the very
/// end.
class Pattern {
 public:
  /// Invalid if it is none.
  explicit Pattern(std::string text);

  const std::string& text() const { return text_; }

  /// Looks for it anywhere in the UTF-8 text, and takes what that has cost from `effort`. Invalid if that runs out.
  bool is_found_in(std::string_view text, std::uint64_t& effort) const;

 private:
  std::string text_;
  std::shared_ptr<pcre2_real_code_8> code_;
};

}  // namespace sluice::validation
