#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace Poco {
class RegularExpression;
}

namespace sluice::transfer {

/// A regular expression for file names, which are any bytes.
class Pattern {
 public:
  enum class Extent : std::uint8_t { whole_name, anywhere };

  /// Throws `invalid`, and names the parameter, if the expression is malformed.
  Pattern(std::string_view parameter, const std::string& expression, Extent extent);

  /// What the first group matched or, if there is no group, what the expression did.
  std::optional<std::string_view> find(const std::string& name) const;

 private:
  std::shared_ptr<const Poco::RegularExpression> expression_;
};

/// Picks a part out of a file's name: by a regular expression, or by its place.
class NamePart {
 public:
  struct Settings {
    std::string pattern{};
    std::optional<std::uint32_t> position{};  ///< Counted from 1.
    std::optional<std::uint32_t> length{};
  };

  NamePart() = default;
  /// `prefix` begins the names of the parameters that gave the settings.
  NamePart(const std::string& prefix, const Settings& settings);

  /// False if the settings were empty. Then the part is the whole name.
  bool given() const { return pattern_ || start_; }
  std::optional<std::string_view> of(const std::string& name) const;

 private:
  std::optional<Pattern> pattern_;
  std::optional<std::size_t> start_;
  std::optional<std::size_t> length_;
};

}  // namespace sluice::transfer
