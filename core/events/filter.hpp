#pragma once

#include <sluice/headers.hpp>

namespace sluice::core {

/// A condition on headers in OSGi's filter syntax, such as (&(ResourceType=Price*)(!(Size>=1000))).
class Filter {
 public:
  /// Matches everything.
  Filter() = default;
  /// Invalid if it is malformed. Blank text matches everything.
  explicit Filter(std::string_view text);

  /// The topic is the property "event.topics".
  bool matches(const Headers& headers, std::string_view topic) const;
  /// As it was written.
  const std::string& text() const { return text_; }

 private:
  enum class Test { all, any, negation, equal, similar, at_least, at_most };
  class Parser;

  bool holds_for(const Header& header) const;
  bool fits_pattern(std::string_view value) const;

  std::string text_;  // Empty in an operand.
  Test test_ = Test::all;
  std::vector<Filter> operands_;
  std::string name_;
  std::vector<std::string> parts_;  // The value, cut at each wildcard.
};

}  // namespace sluice::core
