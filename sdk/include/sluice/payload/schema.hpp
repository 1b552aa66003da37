#pragma once

#include <libxml/xmlschemas.h>

#include <filesystem>
#include <sluice/payload/xml.hpp>

namespace sluice::payload {

/// A compiled XML Schema 1.0. Several threads may use it at once.
class Schema {
 public:
  explicit Schema(const std::filesystem::path& path);

  /// Invalid, with the first few faults, unless the document is valid. What it names as its own schema is ignored.
  void validate(const XmlDocument& document, bool with_lines = true) const;

 private:
  std::string name_;
  std::shared_ptr<xmlSchema> schema_;
};

}  // namespace sluice::payload
