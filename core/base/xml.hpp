// Reads flow and configuration files as editors save them.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/fault.hpp"

namespace sluice::core {

struct Attribute {
  std::string name{};
  std::string value{};
  int line = 0;
};

/// Names match in any letter case.
struct Element {
  std::string name;
  int line = 0;
  std::string text{};  ///< Trimmed.
  std::vector<Attribute> attributes{};
  std::vector<Element> children{};
  /// The text again, and the line on which it begins. A comment in it leaves its line ends, so that lines can be
  /// counted.
  Attribute content{};

  bool is(std::string_view wanted) const;
  const Attribute* find(std::string_view wanted) const;
  /// The attribute's trimmed value, or empty.
  std::string get(std::string_view wanted) const;
  /// Reports each attribute that is not one of these.
  void allow_only(const std::vector<std::string>& names, FaultList& faults) const;
};

/// From the encoding that the file marks or declares; or nothing, and a fault.
std::optional<std::string> to_utf8(std::string_view bytes, FaultList& faults);

/// The root element, which must be called `root`; or nothing, and a fault.
std::optional<Element> parse_xml(std::string_view bytes, std::string_view root, FaultList& faults);

/// A well-formed document in UTF-8, with the value of each <param> masked for which `hide(name, value)` holds.
std::string mask_params(std::string_view bytes, const std::function<bool(std::string_view, std::string_view)>& hide);

}  // namespace sluice::core
