// Writing XML as text.
#pragma once

#include <string>
#include <string_view>

namespace sluice::payload {

/// True if the bytes are UTF-8, and have only characters that XML allows.
bool is_xml_text(std::string_view bytes);

/// A parser reads back exactly `text`, which must be XML text. An attribute's value belongs in double quotes.
void append_escaped(std::string& xml, std::string_view text, bool in_attribute = false);

/// Appends <name>text</name>.
void append_element(std::string& xml, std::string_view name, std::string_view text);

}  // namespace sluice::payload
