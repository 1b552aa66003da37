// A configuration as text, to compare and to edit. Whether it makes sense is for the host to say.
#pragma once

#include <set>
#include <sluice/site_file.hpp>

namespace sluice::configuration {

/// The one that is in force, with its secrets.
std::string text_in_force(const Host& host);

/// Whether the host would replace a part of this value by a file or a variable of the environment.
bool has_reference(std::string_view value);

/// A queue, topic, adapter, mapping or component.
struct Entry {
  std::string sort;
  std::string name;
  SiteXml::Element* element;
};

/// At any depth of wrappers.
std::vector<Entry> entries_of(SiteXml::Element& root);

struct Parameter {
  std::string owner;  ///< Such as "adapter/Send" or "component/host".
  std::string type;   ///< Of its adapter.
  std::string name;
  std::string value;
  SiteXml::Element* element;

  bool is_in_component() const { return owner.starts_with("component/"); }
  /// "Send" for the owner "adapter/Send".
  std::string_view section_name() const { return std::string_view(owner).substr(owner.find('/') + 1); }

  bool has_place_of(const Parameter& other) const {
    return same_name(owner, other.owner) && same_name(type, other.type) && same_name(name, other.name);
  }
};

class Document : public SiteXml {
 public:
  Document(const Host& host, std::string name, std::string_view bytes)
      : SiteXml(host, std::move(name), bytes, "sluice"), host_(&host) {}

  std::vector<Parameter> parameters();
  /// `owner` is such as "adapter/Send".
  bool has_section(std::string_view owner);

  /// Gives each value that was sent back masked the one that it hides. False if there is none.
  bool restore_secrets(Document& before);

  void apply(const Change& change);

  /// Whether `restore_secrets` has given it its value.
  bool was_masked(const Parameter& param) const { return restored_.contains(param.element); }
  /// Whether `apply` has.
  bool was_set(const Parameter& param) const { return set_.contains(param.element); }

 private:
  const Host* host_;
  std::set<const Element*> restored_;
  std::set<const Element*> set_;
};

}  // namespace sluice::configuration
