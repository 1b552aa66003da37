#pragma once

#include <libxslt/xsltInternals.h>

#include <filesystem>
#include <sluice/payload/xml.hpp>

namespace sluice::xml {

/// A compiled XSLT 1.0 stylesheet. It can read files in and below its own folder, and can write none.
/// Several threads may use it at once.
class Stylesheet {
 public:
  using Parameters = std::vector<std::pair<std::string, std::string>>;

  explicit Stylesheet(const std::filesystem::path& path);

  /// The bytes that xsl:output asks for. Parameters are strings, and never expressions.
  std::string apply(const payload::XmlDocument& document, const Parameters& parameters) const;

 private:
  std::string name_;
  std::filesystem::path folder_;
  std::shared_ptr<xsltStylesheet> compiled_;
};

}  // namespace sluice::xml
