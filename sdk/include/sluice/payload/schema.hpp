#pragma once

#include <libxml/xmlschemas.h>

#include <filesystem>
#include <functional>
#include <sluice/payload/xml.hpp>

namespace sluice::payload {

/// A compiled XML Schema 1.0. Several threads may use it at once.
class Schema {
 public:
  struct Fault {
    const xmlNode* node = nullptr;
    int line = 0;
    std::string_view message{};

    /// Such as /order/line[2]/price.
    std::string path() const;
  };

  explicit Schema(const std::filesystem::path& path);

  /// Invalid, with the first few faults, unless the document is valid. What it names as its own schema is ignored.
  void validate(const XmlDocument& document, bool with_lines = true) const;
  /// Shows `visit` each fault instead. It lasts for the call.
  void each_fault(const XmlDocument& document, const std::function<void(const Fault&)>& visit) const;

 private:
  std::string name_;
  std::shared_ptr<xmlSchema> schema_;
};

}  // namespace sluice::payload
