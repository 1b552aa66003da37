#include "event_file.hpp"

#include <libxml/parser.h>

#include <set>

namespace publishing {
namespace {

using Document = std::unique_ptr<xmlDoc, decltype(&xmlFreeDoc)>;
using Text = std::unique_ptr<xmlChar, xmlFreeFunc>;

const char* plain(const xmlChar* text) { return text != nullptr ? reinterpret_cast<const char*>(text) : ""; }

const xmlChar* utf8(const char* text) { return reinterpret_cast<const xmlChar*>(text); }

PolledEvent read_event(std::string_view profile, xmlNode* element) {
  if (!sluice::same_name(plain(element->name), "event") || xmlFirstElementChild(element) != nullptr) {
    throw sluice::invalid("only <event .../> belongs here, with its values as attributes");
  }
  sluice::Headers given;
  for (const xmlAttr* attribute = element->properties; attribute != nullptr; attribute = attribute->next) {
    given.set({plain(attribute->name), plain(Text(xmlGetProp(element, attribute->name), xmlFree).get())});
  }
  PolledEvent event = PolledEvent::named(profile, sluice::trim(given.get("category")), sluice::trim(given.get("name")));
  given.remove("category");
  given.remove("name");
  for (std::size_t place = 0; place < fields.size(); ++place) {
    const auto value = given.get(fields[place].name);
    event.at(place) = &event.at(place) == &event.key ? value : sluice::trim(value);
    given.remove(fields[place].name);
  }
  if (given.size() > 0) {
    throw sluice::invalid("unknown attribute " + sluice::in_quotes(given[0].name));
  }
  return event;
}

}  // namespace

std::string write_event_file(const std::vector<PolledEvent>& events) {
  const Document document(xmlNewDoc(utf8("1.0")), xmlFreeDoc);
  xmlNode* root = xmlNewNode(nullptr, utf8("polled-events"));
  xmlDocSetRootElement(document.get(), root);
  for (const PolledEvent& event : events) {
    xmlNode* element = xmlNewChild(root, nullptr, utf8("event"), nullptr);
    xmlNewProp(element, utf8("category"), utf8(event.category.c_str()));
    xmlNewProp(element, utf8("name"), utf8(event.name.c_str()));
    for (std::size_t place = 0; place < fields.size(); ++place) {
      if (!event.at(place).empty()) {
        xmlNewProp(element, utf8(fields[place].name.data()), utf8(event.at(place).c_str()));
      }
    }
  }
  xmlChar* bytes = nullptr;
  int size = 0;
  xmlDocDumpFormatMemoryEnc(document.get(), &bytes, &size, "UTF-8", 1);
  return plain(Text(bytes, xmlFree).get());
}

std::vector<PolledEvent> read_event_file(sluice::Host& host, std::string_view profile, const std::string& file,
                                         std::string_view bytes) {
  const auto fault = [&](long line, std::string_view reason) {
    return sluice::invalid(file + ':' + std::to_string(line) + ": " + std::string(sluice::trim(reason)));
  };
  constexpr int quietly = XML_PARSE_NOWARNING | XML_PARSE_NOERROR | XML_PARSE_NONET;
  const Document document(xmlReadMemory(bytes.data(), static_cast<int>(bytes.size()), nullptr, nullptr, quietly),
                          xmlFreeDoc);
  if (!document) {
    const xmlError* error = bytes.empty() ? nullptr : xmlGetLastError();
    throw error != nullptr ? fault(error->line, error->message) : fault(1, "the file is empty");
  }
  xmlNode* root = xmlDocGetRootElement(document.get());
  if (!sluice::same_name(plain(root->name), "polled-events") || document->intSubset != nullptr) {
    throw fault(xmlGetLineNo(root), "the root must be <polled-events>, with no DOCTYPE, as export writes it");
  }
  std::vector<PolledEvent> events;
  std::set<std::string> keys;
  for (xmlNode* element = xmlFirstElementChild(root); element != nullptr; element = xmlNextElementSibling(element)) {
    try {
      PolledEvent& event = events.emplace_back(read_event(profile, element));
      event.check(host);
      if (!keys.insert(event.state_key()).second) {
        throw sluice::invalid(event.title() + " is defined twice");
      }
    } catch (const sluice::Error& error) {
      throw fault(xmlGetLineNo(element), error.what());
    }
  }
  return events;
}

}  // namespace publishing
