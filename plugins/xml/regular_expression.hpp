#pragma once

#include "value_template.hpp"

struct pcre2_real_code_8;

namespace sluice::xml {

/// A Perl-style expression for UTF-8 text. This is PCRE2, because Poco's engine overflows the stack on a long match.
class RegularExpression {
 public:
  struct Replaced {
    std::string text;
    std::uint64_t count;
  };

  explicit RegularExpression(const std::string& pattern);

  std::uint32_t groups() const;

  /// Invalid if the text is not UTF-8, if matching takes too long, or if the result would be longer than `limit`.
  Replaced replace_all(std::string_view text, const std::vector<ValueTemplate::Piece>& replacement,
                       std::size_t limit) const;

 private:
  std::shared_ptr<pcre2_real_code_8> code_;
};

}  // namespace sluice::xml
