#include <libxml/chvalid.h>

#include <bit>
#include <sluice/payload/xml_text.hpp>

namespace sluice::payload {

bool is_xml_text(std::string_view bytes) {
  for (std::size_t place = 0; place < bytes.size();) {
    const auto first = static_cast<unsigned char>(bytes[place++]);
    const int length = std::countl_one(first);
    unsigned character = first & (0x7fU >> length);
    for (int more = 1; more < length; ++more) {
      if (place == bytes.size() || (bytes[place] & 0xc0) != 0x80) {
        return false;
      }
      character = character << 6U | (static_cast<unsigned char>(bytes[place++]) & 0x3fU);
    }
    const int shortest = character < 0x80 ? 0 : character < 0x800 ? 2 : character < 0x10000 ? 3 : 4;
    if (length != shortest || !xmlIsCharQ(character)) {
      return false;
    }
  }
  return true;
}

// A parser would turn a plain carriage return, or any blank in an attribute, into something else.
void append_escaped(std::string& xml, std::string_view text, bool in_attribute) {
  for (const char letter : text) {
    if (letter == '<' || letter == '>' || letter == '&') {
      xml += letter == '<' ? "&lt;" : letter == '>' ? "&gt;" : "&amp;";
    } else if (letter == '\r' || (in_attribute && (letter == '"' || letter == '\n' || letter == '\t'))) {
      xml.append("&#").append(std::to_string(int{letter})) += ';';
    } else {
      xml += letter;
    }
  }
}

void append_element(std::string& xml, std::string_view name, std::string_view text) {
  xml.append("<").append(name) += '>';
  append_escaped(xml, text);
  xml.append("</").append(name) += '>';
}

}  // namespace sluice::payload
