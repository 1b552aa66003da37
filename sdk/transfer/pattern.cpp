#include <Poco/Exception.h>
#include <Poco/RegularExpression.h>

#include <sluice/error.hpp>
#include <sluice/text.hpp>
#include <sluice/transfer/pattern.hpp>

namespace sluice::transfer {

Pattern::Pattern(std::string_view parameter, const std::string& expression, Extent extent) {
  try {
    // Alone first, so that an error's offset is one in the user's text.
    expression_ = std::make_shared<Poco::RegularExpression>(expression, Poco::RegularExpression::RE_DOTALL);
    if (extent == Extent::whole_name) {
      expression_ =
          std::make_shared<Poco::RegularExpression>("\\A(?:" + expression + ")\\z", Poco::RegularExpression::RE_DOTALL);
    }
  } catch (const Poco::Exception& error) {
    throw invalid(std::string(parameter) + ' ' + in_quotes(expression) +
                  " is not a regular expression: " + error.message());
  }
}

std::optional<std::string_view> Pattern::find(const std::string& name) const {
  Poco::RegularExpression::MatchVec groups;
  if (expression_->match(name, 0, groups) == 0) {
    return std::nullopt;
  }
  const auto& group = groups[groups.size() > 1 ? 1 : 0];
  return group.offset == std::string::npos ? std::string_view()
                                           : std::string_view(name).substr(group.offset, group.length);
}

NamePart::NamePart(const std::string& prefix, const Settings& settings) : length_(settings.length) {
  if (!settings.pattern.empty() && (settings.position || settings.length)) {
    throw invalid("give either " + prefix + "Pattern, or " + prefix + "Position and " + prefix + "Length");
  }
  if (!settings.pattern.empty()) {
    pattern_.emplace(prefix + "Pattern", settings.pattern, Pattern::Extent::anywhere);
  } else if (settings.position || settings.length) {
    start_ = settings.position.value_or(1) - 1;
  }
}

std::optional<std::string_view> NamePart::of(const std::string& name) const {
  if (pattern_) {
    return pattern_->find(name);
  }
  const auto start = start_.value_or(0);
  if (start + length_.value_or(1) > name.size()) {
    return std::nullopt;
  }
  return std::string_view(name).substr(start, length_.value_or(name.size()));
}

}  // namespace sluice::transfer
