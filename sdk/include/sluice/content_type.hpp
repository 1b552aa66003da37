// The header ContentType, which says what format a body has. Its parameters are that format's options.
#pragma once

#include <optional>
#include <sluice/headers.hpp>
#include <string>
#include <string_view>

namespace sluice {

/// Such as `text/csv; charset=windows-1252; delimiter=";"`.
struct ContentType {
  static constexpr std::string_view header = "ContentType";

  std::string media{};  ///< In lower case, such as "text/csv". Empty if the type is not known.
  Headers options{};

  /// Senders write these carelessly, so nothing is refused: what is no `name=value` is left out.
  static ContentType parse(std::string_view text) {
    ContentType type{lower(trim(take_until(text, ";")))};
    while (!text.empty()) {
      text.remove_prefix(1);
      const std::string name = lower(trim(take_until(text, "=;")));
      if (text.starts_with('=')) {
        text.remove_prefix(1);
        type.options.add({name, take_value(text)});
      }
    }
    return type;
  }

  /// Empty if it is not given.
  std::string_view option(std::string_view name) const { return options.get(name); }

  std::string text() const {
    std::string whole = media;
    for (const Header& one : options) {
      whole.append("; ").append(one.name).append("=").append(spelled(one.value));
    }
    return whole;
  }

 private:
  static std::string_view take_until(std::string_view& text, std::string_view ends) {
    const std::string_view part = text.substr(0, text.find_first_of(ends));
    text.remove_prefix(part.size());
    return part;
  }

  static std::string take_value(std::string_view& text) {
    text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
    if (!text.starts_with('"')) {
      return std::string(trim(take_until(text, ";")));
    }
    std::string value;
    for (text.remove_prefix(1); !text.empty() && text.front() != '"'; text.remove_prefix(1)) {
      text.remove_prefix(text.front() == '\\' && text.size() > 1 ? 1 : 0);
      value += text.front();
    }
    take_until(text, ";");
    return value;
  }

  static std::string spelled(const std::string& value) {
    const auto is_plain = [](char letter) {
      return letter > ' ' && letter < '\x7F' && std::string_view("()<>@,;:\\\"/[]?=").find(letter) == std::string::npos;
    };
    if (!value.empty() && std::ranges::all_of(value, is_plain)) {
      return value;
    }
    std::string quoted = "\"";
    for (const char letter : value) {
      quoted.append(letter == '"' || letter == '\\' ? 1 : 0, '\\') += letter;
    }
    return quoted + '"';
  }
};

}  // namespace sluice
