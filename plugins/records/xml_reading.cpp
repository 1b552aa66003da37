// XML as JSON. The shape of the result never depends on how often an element occurs: it is a list only if the option
// `lists` says so, and one that repeats without that is invalid.
#include <fmt/format.h>

#include <map>
#include <set>
#include <sluice/payload/xml.hpp>
#include <sluice/payload/xml_text.hpp>

#include "characters.hpp"
#include "formats.hpp"
#include "lines.hpp"

namespace sluice::records {
namespace {

using payload::as_text;

std::string_view namespace_of(const xmlNs* space) { return space != nullptr ? as_text(space->href) : ""; }

/// Many servers put charset=utf-8 on any file, whatever the file itself declares.
std::string outranking_charset(const ContentType& type) {
  const std::string charset = charset_of(type);
  return charset == payload::utf8 ? "" : charset;
}

bool has_own_text(const xmlNode* element) {
  for (const xmlNode* child = element->children; child != nullptr; child = child->next) {
    if (child->type == XML_TEXT_NODE && !trim(as_text(child->content)).empty()) {
      return true;
    }
  }
  return false;
}

std::string inner_markup(xmlNode* element) {
  std::string markup;
  for (xmlNode* child = element->children; child != nullptr; child = child->next) {
    if (child->type == XML_ELEMENT_NODE) {
      markup += payload::XmlDocument(child).root_text();
    } else if (child->type == XML_TEXT_NODE) {
      payload::append_escaped(markup, as_text(child->content));
    }
  }
  return markup;
}

/// Its attributes, but for those that are meant for a schema's validator. xsi:type is data.
std::vector<const xmlAttr*> attributes_of(const xmlNode* element) {
  std::vector<const xmlAttr*> attributes;
  for (const xmlAttr* one = element->properties; one != nullptr; one = one->next) {
    if (namespace_of(one->ns) != schema_instance || as_text(one->name) == "type") {
      attributes.push_back(one);
    }
  }
  return attributes;
}

class Mapping {
 public:
  explicit Mapping(const ContentType& type) : lists_(names_in(type, "lists")) {}

  /// The value of a record, or the document as a record with one field.
  const std::string& json_of(xmlNode* element, bool with_name) {
    json_.clear();
    if (with_name) {
      json_.begin_object();
      json_.key(as_text(element->name));
    }
    write(element);
    if (with_name) {
      json_.end_object();
    }
    return json_.text();
  }

 private:
  struct Group {
    std::string_view name;
    std::vector<xmlNode*> elements{};
  };

  void write(xmlNode* element) {
    const std::vector<const xmlAttr*> attributes = attributes_of(element);
    const bool has_text = has_own_text(element);
    const bool has_children = xmlFirstElementChild(element) != nullptr;
    const std::vector<Group> groups = has_text ? std::vector<Group>() : groups_of(element);
    const bool is_nil = !has_text && !has_children && payload::is_nil(element);
    if (attributes.empty() && !has_children && (groups.empty() || is_nil)) {
      return is_nil ? json_.null() : json_.string(payload::text_of(element));
    }
    json_.begin_object();
    write_attributes(element, attributes);
    if (has_text) {
      json_.key("#text");
      json_.string(payload::text_of(element));
    }
    if (has_text && has_children) {
      json_.key("#xml");
      json_.string(inner_markup(element));
    }
    for (const Group& group : groups) {
      write_group(element, group);
    }
    json_.end_object();
  }

  void write_attributes(const xmlNode* element, const std::vector<const xmlAttr*>& attributes) {
    std::set<std::string_view> seen;
    for (const xmlAttr* attribute : attributes) {
      if (!seen.insert(as_text(attribute->name)).second) {
        throw payload::xml_fault(line_of(element), fmt::format("<{}> has the attribute {} in two namespaces",
                                                               as_text(element->name), as_text(attribute->name)));
      }
      json_.key(fmt::format("@{}", as_text(attribute->name)));
      json_.string(payload::text_of(reinterpret_cast<const xmlNode*>(attribute)));
    }
  }

  void write_group(const xmlNode* parent, const Group& group) {
    json_.key(group.name);
    if (!is_list(as_text(parent->name), group.name)) {
      if (group.elements.size() > 1) {
        throw payload::xml_fault(line_of(group.elements[1]),
                                 fmt::format("<{0}> repeats; to have it be a list in every file, add Lists=\"{1}/{0}\"",
                                             group.name, as_text(parent->name)));
      }
      return write(group.elements.front());
    }
    json_.begin_list();
    for (xmlNode* element : group.elements) {
      write(element);
    }
    json_.end_list();
  }

  /// The children by name, in the order in which each name first appears, and then the lists that have no element.
  std::vector<Group> groups_of(xmlNode* parent) const {
    std::vector<Group> groups;
    std::map<std::string_view, std::size_t> places;
    const auto group_for = [&](std::string_view name) -> Group& {
      const auto [entry, is_new] = places.emplace(name, groups.size());
      return is_new ? groups.emplace_back(Group{name}) : groups[entry->second];
    };
    for (xmlNode* child : payload::children_of(parent)) {
      Group& group = group_for(as_text(child->name));
      if (!group.elements.empty() && namespace_of(group.elements.front()->ns) != namespace_of(child->ns)) {
        throw payload::xml_fault(line_of(child), fmt::format("<{}> has <{}> in two namespaces; rename one with XSLT",
                                                             as_text(parent->name), group.name));
      }
      group.elements.push_back(child);
    }
    for (const std::string_view list : lists_) {
      if (const auto slash = list.find('/');
          slash != std::string::npos && list.substr(0, slash) == as_text(parent->name)) {
        group_for(list.substr(slash + 1));
      }
    }
    return groups;
  }

  bool is_list(std::string_view parent, std::string_view name) const {
    return std::ranges::any_of(lists_, [&](std::string_view list) {
      const auto slash = list.find('/');
      if (slash == std::string_view::npos) {
        return list == "*" || list == name;
      }
      return list.substr(0, slash) == parent && list.substr(slash + 1) == name;
    });
  }

  static std::uint64_t line_of(const xmlNode* element) { return static_cast<std::uint64_t>(xmlGetLineNo(element)); }

  const std::vector<std::string> lists_;
  payload::JsonWriter json_;
};

bool is_local_name(const std::string& name) { return xmlValidateNCName(payload::as_xml(name), 0) == 0; }

}  // namespace

void XmlFormat::check(const ContentType& type) {
  check_text_options(type);
  for (const std::string& list : names_in(type, "lists")) {
    const auto slash = list.find('/');
    const bool is_pair =
        slash != std::string::npos && is_local_name(list.substr(0, slash)) && is_local_name(list.substr(slash + 1));
    if (list != "*" && !is_pair && !is_local_name(list)) {
      throw invalid("Lists has " + in_quotes(list) + ", which must be *, a name or parent/name, with no prefix");
    }
  }
  for (const std::string option : {"recordelement", "rootelement"}) {
    const std::string given(type.option(option));
    if (!given.empty() && !is_local_name(given) && (given != "*" || option == "rootelement")) {
      throw invalid("the option " + option + " must be the name of an element, with no prefix or path");
    }
  }
}

void XmlFormat::decode(Run& run, const ContentType& type, const Body& body, const payload::Sink& json) {
  if (!type.option("recordelement").empty()) {
    return write_as_list(json, [&](const RecordVisitor& visitor) { records(run, type, body, visitor); });
  }
  if (body.size() > payload::largest_tree) {
    throw invalid("the XML is longer than 16 MiB, the limit for one document; split it with RecordElement");
  }
  const payload::XmlDocument document(body, payload::largest_tree, outranking_charset(type));
  json(Mapping(type).json_of(document.root(), true));
}

void XmlFormat::records(Run& run, const ContentType& type, const Body& body, const RecordVisitor& visitor) {
  const std::string_view given = type.option("recordelement");
  Mapping mapping(type);
  std::uint64_t number = 0;
  const auto take = [&](xmlNode* element, std::uint64_t line) {
    // A whole document may be on one line.
    const std::string label = fmt::format("record {} at {}", ++number, line_label(line));
    std::string_view json;
    try {
      json = mapping.json_of(element, false);
    } catch (const Error& error) {
      return visit_unreadable(run, visitor, label, payload::XmlDocument(element).root_text(), error.what());
    }
    visitor.record({.json = json, .label = label});
  };
  payload::read_records(feed_of(run, body), given.empty() ? "*" : given, take, outranking_charset(type))
      .require_records(given);
}

}  // namespace sluice::records
