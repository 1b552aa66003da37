#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace messaging {

/// An element that holds any bytes: as text if XML can hold them, and else with encoding="base64".
std::string text_element(std::string_view name, std::string_view bytes);

/// Invalid unless it is an XPath expression.
void check_xpath(const std::string& expression);

/// The text that an XPath expression finds in a file. It fails if there is none.
std::string select_text(const std::filesystem::path& file, const std::string& expression);

}  // namespace messaging
