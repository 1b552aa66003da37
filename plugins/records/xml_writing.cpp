// JSON as XML: the reverse of xml_reading.cpp.
#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <sluice/payload/xml.hpp>
#include <sluice/payload/xml_writer.hpp>

#include "characters.hpp"
#include "formats.hpp"

namespace sluice::records {
namespace {

using payload::Json;

std::string option_or(const ContentType& type, std::string_view option, std::string_view fallback) {
  const std::string_view given = type.option(option);
  return std::string(given.empty() || given == "*" ? fallback : given);
}

bool is_element_field(const Json& field) { return !field.key.starts_with('@') && !field.key.starts_with('#'); }

class Elements {
 public:
  explicit Elements(payload::XmlWriter& xml) : xml_(xml) {}

  void write(const std::string& name, const Json& value) {
    if (value.is(Json::Type::list)) {
      throw invalid(fmt::format("<{}> would be a list in a list, which XML cannot hold", name));
    }
    const std::size_t outer_prefixes = prefixes_.size();
    declare_prefixes(value);
    xml_.open(checked(name));
    if (value.is(Json::Type::null)) {
      xml_.attribute("xmlns:xsi", schema_instance).attribute("xsi:nil", "true");
    } else if (value.is(Json::Type::object)) {
      write_attributes(value);
      write_content(value);
    } else {
      xml_.text(value.text);
    }
    xml_.close();
    prefixes_.resize(outer_prefixes);
  }

 private:
  static const std::string& text_of(const Json& field) {
    if (field.has_parts()) {
      throw invalid(fmt::format("{} is {}, and must be a text", in_quotes(field.key), field.type_name()));
    }
    return field.text;
  }

  void declare_prefixes(const Json& value) {
    constexpr std::string_view declaration = "@xmlns:";
    for (const Json& field : value.items) {
      if (field.key.starts_with(declaration) && !field.text.empty()) {
        prefixes_.push_back(field.key.substr(declaration.size()));
      }
    }
  }

  const std::string& checked(const std::string& name) const {
    if (name.find('\0') != std::string::npos || xmlValidateQName(payload::as_xml(name), 0) != 0) {
      throw invalid(in_quotes(name) + " cannot be a name in XML; rename the field with Map");
    }
    const auto colon = name.find(':');
    if (colon != std::string::npos && std::ranges::find(prefixes_, name.substr(0, colon)) == prefixes_.end()) {
      throw invalid(
          fmt::format("the prefix of {} needs a field \"@xmlns:{}\"", in_quotes(name), name.substr(0, colon)));
    }
    return name;
  }

  void write_attributes(const Json& record) {
    std::set<std::string_view> seen;
    for (const Json& field : record.items) {
      if (!is_element_field(field) && !seen.insert(field.key).second) {
        throw invalid(in_quotes(field.key) + " is there twice");
      }
      if (field.key.starts_with('@') && !field.is(Json::Type::null)) {
        xml_.attribute(checked(field.key.substr(1)), text_of(field));
      }
    }
  }

  void write_content(const Json& record) {
    for (const Json& field : record.items) {
      if (field.key == "#text") {
        xml_.text(record.find("#xml") == nullptr ? text_of(field) : "");
      } else if (field.key == "#xml") {
        write_markup(text_of(field));
      } else if (field.is(Json::Type::list)) {
        std::ranges::for_each(field.items, [&](const Json& item) { write(field.key, item); });
      } else if (!field.key.starts_with('@')) {
        write(field.key, field);
      }
    }
  }

  /// The markup may be a sender's, so it must not be able to end the element that it stands in.
  void write_markup(const std::string& markup) {
    payload::concerning("#xml", [&] { const payload::XmlDocument whole(payload::feed_of("<a>" + markup + "</a>")); });
    xml_.markup(markup);
  }

  payload::XmlWriter& xml_;
  std::vector<std::string> prefixes_{"xml", "xmlns"};  // Those that are declared at this point.
};

void write_document(payload::XmlWriter& xml, const ContentType& type, const Json& value) {
  const bool names_its_root = value.is(Json::Type::object) && value.items.size() == 1 &&
                              is_element_field(value.items.front()) && !value.items.front().is(Json::Type::list);
  if (names_its_root && type.option("rootelement").empty()) {
    Elements(xml).write(value.items.front().key, value.items.front());
  } else {
    Elements(xml).write(option_or(type, "rootelement", "record"), value);
  }
}

}  // namespace

void XmlFormat::encode(Run& run, const ContentType& type, const Body& json, std::string_view /*columns*/,
                       const payload::Sink& bytes) {
  TextOutput output(type, bytes);
  output(fmt::format("<?xml version=\"1.0\" encoding=\"{}\"?>\n", charset_of(type)));
  payload::XmlWriter xml;
  if (payload::is_json_list(json_source(run, json))) {
    const std::string record_name = option_or(type, "recordelement", "record");
    xml.open_block(option_or(type, "rootelement", "records"));
    for_each_record(run, json, [&](std::string_view item) {
      Elements(xml).write(record_name, Json::parse(item));
      output(xml.take());
    });
    xml.close();
  } else {
    payload::read_json_items(json_source(run, json), [&](std::string_view value, auto /*line*/) {
      write_document(xml, type, Json::parse(value));
    });
  }
  output(xml.take() + '\n');
  output.finish();
}

}  // namespace sluice::records
