// Writes XML Schema 1.0, which is the version that every editor and validator knows.
#pragma once

#include <map>
#include <sluice/payload/xml_writer.hpp>

#include "config/config.hpp"
#include "registry/declaration.hpp"

namespace sluice::core {

/// The values that an attribute or an element may have: those that are listed, and those that fit a pattern.
struct ValueSet {
  std::vector<std::string> listed{};  ///< An editor offers these.
  std::vector<std::string> patterns{};

  static ValueSet any(std::vector<std::string> offered = {}) { return {std::move(offered), {".*"}}; }
  /// In any letter case.
  static ValueSet one_of(const std::vector<std::string>& words);
  static ValueSet duration();
  /// With the site's queues, for an editor to offer.
  static ValueSet of(const Parameter& param, const Config& config);

  bool operator==(const ValueSet&) const = default;
  bool operator<(const ValueSet& other) const {
    return std::tie(listed, patterns) < std::tie(other.listed, other.patterns);
  }
};

struct AttributeRule {
  std::string name;
  std::string help;
  ValueSet values = ValueSet::any();
  bool is_required = false;
};

/// A third party may declare a name that no element or attribute could have.
bool is_xml_name(std::string_view name);

class XsdWriter {
 public:
  XsdWriter();

  /// Opens the element xs:`name`.
  XsdWriter& open(std::string_view name);
  XsdWriter& with(std::string_view attribute, std::string_view value);
  /// Lets what was just opened occur from `least` times to any number.
  XsdWriter& repeated(int least);
  XsdWriter& close(int count = 1);

  /// Must come first inside what it describes.
  XsdWriter& document(std::string_view help);
  XsdWriter& attribute(const AttributeRule& rule);
  /// Declares an element of a named type.
  XsdWriter& element(std::string_view name, std::string_view type, std::string_view help, bool is_optional = false);
  /// The name of the simple type for these values.
  std::string type_for(const ValueSet& values);

  /// The last call.
  std::string finish();

 private:
  void write_type(const std::string& name, const ValueSet& values);

  payload::XmlWriter xml_{payload::XmlWriter::Layout::indented};
  std::map<ValueSet, std::string> types_;
};

}  // namespace sluice::core
