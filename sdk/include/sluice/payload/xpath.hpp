#pragma once

#include <libxml/xpath.h>

#include <sluice/payload/xml.hpp>

namespace sluice::payload {

/// Prefixes and their URIs.
using Namespaces = std::vector<std::pair<std::string, std::string>>;

/// What an XPath 1.0 expression gives: nodes, or else a value.
struct Selection {
  std::vector<xmlNode*> nodes{};
  std::optional<std::string> value{};

  bool empty() const { return nodes.empty() && !value; }
  /// The value, or that of the first node.
  std::string text() const { return nodes.empty() ? value.value_or("") : text_of(nodes.front()); }
};

/// Evaluates expressions on a document, which must outlive it. For one thread at a time.
class XPath {
 public:
  XPath(const XmlDocument& document, const Namespaces& namespaces);

  /// Invalid unless it is an expression and, if `namespaces` are given, they bind all its prefixes.
  static void check(const std::string& expression, const Namespaces* namespaces = nullptr);

  /// A relative path begins at `from`, or else at the document.
  Selection select(const std::string& expression, xmlNode* from = nullptr) const;
  /// The same, but several nodes are invalid.
  Selection select_one(const std::string& expression, xmlNode* from = nullptr) const;

  /// Says that an expression matches nothing, and what the likely cause is.
  std::string no_match(const std::string& expression) const;

 private:
  std::shared_ptr<xmlXPathContext> context_;
};

}  // namespace sluice::payload
