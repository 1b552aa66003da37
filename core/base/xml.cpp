#include "base/xml.hpp"

#include <fmt/format.h>
#include <iconv.h>
#include <tinyxml2.h>

#include <memory>
#include <sluice/site_secrets.hpp>
#include <sluice/text.hpp>

namespace sluice::core {
namespace {

int last_line(std::string_view text) { return 1 + static_cast<int>(std::ranges::count(text, '\n')); }

/// What the byte-order mark or, without one, the declaration names.
std::string encoding_of(std::string_view bytes) {
  using std::string_view_literals::operator""sv;
  if (bytes.starts_with("\xff\xfe\0\0"sv) || bytes.starts_with("\0\0\xfe\xff"sv)) {
    return "UTF-32";
  }
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) {
    return "UTF-16";
  }
  const auto words =
      split(lower(trim(bytes).substr(0, std::min<std::size_t>(trim(bytes).find('>'), 200))), " \t\r\n=\"'");
  const auto key = std::ranges::find(words, "encoding");
  return key != words.end() && words.front() == "<?xml" && key + 1 != words.end() ? key[1] : "UTF-8";
}

std::string explain(const tinyxml2::XMLDocument& document) {
  switch (document.ErrorID()) {
    case tinyxml2::XML_ERROR_PARSING_ATTRIBUTE:
      return "an attribute is repeated, or is not written as Name=\"value\" with straight quotes; or a text has a <, "
             "which must be written &lt;";
    case tinyxml2::XML_ERROR_MISMATCHED_ELEMENT:
    case tinyxml2::XML_ERROR_PARSING:
      return "the element that begins here is never closed, or is closed by another's end tag";
    case tinyxml2::XML_ERROR_PARSING_COMMENT:
      return "a comment is never closed";
    case tinyxml2::XML_ERROR_PARSING_DECLARATION:
      return "<?xml ...?> must come first in the file, and only once";
    case tinyxml2::XML_ELEMENT_DEPTH_EXCEEDED:
      return "elements are nested too deeply";
    default:
      return "a tag is malformed or cut short; in a text, write &lt; for <, or put the text in <![CDATA[...]]>";
  }
}

/// The place after the tag, comment or CDATA section that begins at `start`, or npos if that has no end.
std::size_t end_of_markup(std::string_view text, std::size_t start) {
  for (const auto& [opening, closing] : {std::pair{"<!--", "-->"}, {"<![CDATA[", "]]>"}}) {
    if (text.substr(start).starts_with(opening)) {
      return text.find(closing, start);
    }
  }
  std::size_t place = text.find_first_of(">\"'", start);
  while (place != std::string_view::npos && text[place] != '>') {
    place = text.find(text[place], place + 1);
    place = place == std::string_view::npos ? place : text.find_first_of(">\"'", place + 1);
  }
  return place;
}

/// tinyxml2 takes the < of `if a < b` for the start of a tag, and then complains of something else, on another line.
std::optional<int> line_of_less_than_sign(std::string_view text) {
  for (auto place = text.find('<'); place != std::string_view::npos;
       place = text.find('<', end_of_markup(text, place))) {
    if (text.substr(place + 1, 1).find_first_of(" \t\r\n=>0123456789-(#") == 0) {
      return last_line(text.substr(0, place));
    }
  }
  return std::nullopt;
}

void report_malformed(std::string_view text, const tinyxml2::XMLDocument& document, FaultList& faults) {
  if (const auto line = line_of_less_than_sign(text)) {
    faults.add(*line, "not well-formed XML: in a text, write &lt; for <, or put the text in <![CDATA[...]]>");
  } else {
    faults.add(std::max(document.ErrorLineNum(), 1), "not well-formed XML: " + explain(document));
  }
}

void add_content(Attribute& content, const tinyxml2::XMLText& piece) {
  const std::string_view text = piece.Value();
  const std::string_view blanks = text.substr(0, text.find_first_not_of(" \t\r\n"));
  // tinyxml2 gives the line on which CDATA opens, but for other text that of its first letter.
  const int begins = piece.GetLineNum() - (piece.CData() ? 0 : last_line(blanks) - 1);
  if (content.value.empty()) {
    content.line = begins + last_line(blanks) - 1;
    content.value = text.substr(blanks.size());
    return;
  }
  const int reached = content.line + last_line(content.value) - 1;
  content.value.append(static_cast<std::size_t>(std::max(begins - reached, 0)), '\n').append(text);
}

Element convert(const tinyxml2::XMLElement& source, FaultList& faults) {
  Element element{source.Name(), source.GetLineNum()};
  for (const auto* given = source.FirstAttribute(); given != nullptr; given = given->Next()) {
    const std::string_view name = given->Name();
    if (element.find(name) != nullptr) {
      faults.add(given->GetLineNum(), fmt::format("attribute \"{}\" is given twice", name));
    } else if (name != "xmlns" && !name.starts_with("xmlns:") && !name.starts_with("xsi:")) {
      element.attributes.push_back({given->Name(), given->Value(), given->GetLineNum()});
    }
  }
  for (const auto* child = source.FirstChild(); child != nullptr; child = child->NextSibling()) {
    if (child->ToElement() != nullptr) {
      element.children.push_back(convert(*child->ToElement(), faults));
    } else if (child->ToText() != nullptr) {
      element.text += child->Value();
      add_content(element.content, *child->ToText());
    }
  }
  element.text = std::string(trim(element.text));
  element.content.value = std::string(trim(element.content.value));
  return element;
}

}  // namespace

bool Element::is(std::string_view wanted) const { return same_name(name, wanted); }

const Attribute* Element::find(std::string_view wanted) const {
  const auto found = std::ranges::find_if(attributes, [&](const auto& one) { return same_name(one.name, wanted); });
  return found != attributes.end() ? &*found : nullptr;
}

std::string Element::get(std::string_view wanted) const {
  const Attribute* found = find(wanted);
  return found != nullptr ? std::string(trim(found->value)) : "";
}

void Element::allow_only(const std::vector<std::string>& names, FaultList& faults) const {
  for (const Attribute& attribute : attributes) {
    if (!is_one_of(attribute.name, names)) {
      faults.add(attribute.line, fmt::format("<{}> has no attribute \"{}\"{}", name, attribute.name,
                                             suggestion(attribute.name, names)));
    }
  }
}

std::optional<std::string> to_utf8(std::string_view bytes, FaultList& faults) {
  const std::string encoding = encoding_of(bytes);
  iconv_t opened = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(opened) == -1) {
    faults.add(1, fmt::format("the declared encoding \"{}\" is not known; save the file as UTF-8", encoding));
    return std::nullopt;
  }
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);
  std::string text(bytes.size() * 4, '\0');
  char* from = const_cast<char*>(bytes.data());
  char* to = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  iconv(converter.get(), &from, &unread, &to, &room);
  text.resize(text.size() - room);
  if (unread > 0 || (bytes.starts_with("<?") && !text.starts_with("<?"))) {
    faults.add(last_line(text), fmt::format("the file is not in the encoding {}; save it in that, or name the one "
                                            "that it has in <?xml version=\"1.0\" encoding=\"...\"?>",
                                            encoding));
    return std::nullopt;
  }
  if (const auto zero = text.find('\0'); zero != std::string::npos) {
    faults.add(last_line(text.substr(0, zero)),
               "the file holds zero bytes: it is damaged, or UTF-16 without a byte-order mark");
    return std::nullopt;
  }
  return text;
}

std::optional<Element> parse_xml(std::string_view bytes, std::string_view root, FaultList& faults) {
  const auto text = to_utf8(bytes, faults);
  if (!text) {
    return std::nullopt;
  }
  // tinyxml2 stops at a stray end tag without a word. An element of our own at the end shows whether it got that far.
  constexpr std::string_view last = "end-of-file";
  tinyxml2::XMLDocument document;
  if (document.Parse(fmt::format("{}<{}/>", *text, last).c_str()) != tinyxml2::XML_SUCCESS) {
    report_malformed(*text, document, faults);
    return std::nullopt;
  }
  const auto* first = document.FirstChildElement();
  const auto* second = first != nullptr ? first->NextSiblingElement() : nullptr;
  if (first == nullptr || first->Name() == last) {
    faults.add(1, fmt::format("the file has no <{}> element", root));
  } else if (!same_name(first->Name(), root)) {
    faults.add(first->GetLineNum(), fmt::format("the root element is <{}>, and should be <{}>", first->Name(), root));
  } else if (second == nullptr) {
    faults.add(last_line(trim(*text)), fmt::format("not well-formed XML: a stray end tag follows </{}>", root));
  } else if (second->Name() != last) {
    faults.add(second->GetLineNum(), fmt::format("<{}> stands after the end of <{}>", second->Name(), root));
  } else {
    return convert(*first, faults);
  }
  return std::nullopt;
}

std::string mask_params(std::string_view bytes, const std::function<bool(std::string_view, std::string_view)>& hide) {
  Faults ignored;
  FaultList faults("", ignored);
  tinyxml2::XMLDocument document;
  if (document.Parse(to_utf8(bytes, faults).value_or("").c_str()) != tinyxml2::XML_SUCCESS) {
    return {};
  }
  if (auto* declaration = document.FirstChild()->ToDeclaration()) {
    declaration->SetValue(R"(xml version="1.0" encoding="UTF-8")");
  }
  document.SetBOM(false);
  tinyxml2::XMLPrinter printer;
  document.Print(&printer);
  // Printed anew, each name and value has one spelling, so that no character reference hides a secret from the masks.
  return mask_secrets(printer.CStr(), hide);
}

}  // namespace sluice::core
