#include <fmt/format.h>
#include <libxml/parserInternals.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <cwctype>
#include <memory>
#include <sluice/csv/column_names.hpp>
#include <sluice/text.hpp>
#include <utility>

namespace sluice::csv {
namespace {

int lower_letter(int letter) {
  if (letter < 0x80) {
    return lower(static_cast<char>(letter));
  }
  const std::unique_ptr<std::remove_pointer_t<locale_t>, void (*)(locale_t)> unicode(
      newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr), freelocale);
  return unicode ? static_cast<int>(towlower_l(static_cast<wint_t>(letter), unicode.get())) : letter;
}

/// The word for a symbol, or nothing for what only separates words.
std::string word_for(char32_t symbol) {
  using Word = std::pair<char32_t, const char*>;
  constexpr std::array<Word, 18> words{{{U'%', "percent"},
                                        {U'€', "euro"},
                                        {U'$', "dollar"},
                                        {U'£', "pound"},
                                        {U'¥', "yen"},
                                        {U'#', "number"},
                                        {U'+', "plus"},
                                        {U'-', "minus"},
                                        {U'<', "less"},
                                        {U'>', "greater"},
                                        {U'=', "equals"},
                                        {U'/', "per"},
                                        {U'°', "degree"},
                                        {U'&', "and"},
                                        {U'*', "star"},
                                        {U'@', "at"},
                                        {U'²', "squared"},
                                        {U'³', "cubed"}}};
  if (const auto* known = std::ranges::find(words, symbol, &Word::first); known != words.end()) {
    return known->second;
  }
  if (std::u32string_view(U" \t\r\n\u00A0_()[]").find(symbol) != std::u32string_view::npos) {
    return {};
  }
  return fmt::format("u{:04x}", static_cast<std::uint32_t>(symbol));
}

}  // namespace

std::string element_name(std::string_view name, Symbols symbols) {
  std::string element;
  bool gap = false;
  while (!name.empty()) {
    int length = static_cast<int>(std::min<std::size_t>(name.size(), 4));
    const int letter = lower_letter(xmlGetUTF8Char(reinterpret_cast<const xmlChar*>(name.data()), &length));
    name.remove_prefix(static_cast<std::size_t>(std::max(length, 1)));
    const bool can_begin = xmlIsLetter(letter) != 0;
    if (!can_begin && xmlIsDigit(static_cast<unsigned>(letter)) == 0 &&
        xmlIsCombining(static_cast<unsigned>(letter)) == 0) {
      if (const auto word = symbols == Symbols::spelled ? word_for(static_cast<char32_t>(letter)) : ""; !word.empty()) {
        element.append(element.empty() ? "" : "_").append(word);
      }
      gap = true;
      continue;
    }
    element += (element.empty() ? !can_begin : gap) ? "_" : "";
    gap = false;
    std::array<xmlChar, 4> bytes{};
    element.append(bytes.begin(), bytes.begin() + xmlCopyChar(0, bytes.data(), letter));
  }
  return element;
}

std::string column_key(std::string_view name) {
  std::string key = element_name(name, Symbols::dropped);
  std::erase(key, '_');
  return key;
}

}  // namespace sluice::csv
