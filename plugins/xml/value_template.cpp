#include "value_template.hpp"

namespace sluice::xml {
namespace {

bool is_field_name(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '-' || letter == '.';
  });
}

}  // namespace

ValueTemplate::ValueTemplate(std::string_view text) : parts_(1) {
  while (!text.empty()) {
    const auto close = text.front() == '<' ? text.find('>') : std::string_view::npos;
    if (close == std::string_view::npos || !is_field_name(text.substr(1, close - 1))) {
      parts_.back().text += text.front();
      text.remove_prefix(text.starts_with("<<") ? 2 : 1);
      continue;
    }
    if (const auto field = text.substr(1, close - 1); !same_name(field, "NONE")) {
      parts_.back().field = field;
      parts_.emplace_back();
    }
    text.remove_prefix(close + 1);
  }
}

ValueTemplate ValueTemplate::literal(std::string_view text) {
  ValueTemplate made;
  made.parts_.push_back({std::string(text)});
  return made;
}

void ValueTemplate::allow_groups(std::optional<std::uint32_t> last) const {
  for (const Part& part : parts_) {
    if (const auto group = to_number<std::uint32_t>(part.field); group && (!last || *group > *last)) {
      throw invalid('<' + part.field + "> stands for a group of a regular expression, and there is no such group");
    }
  }
}

std::vector<ValueTemplate::Piece> ValueTemplate::pieces(const Run& run) const {
  std::vector<Piece> filled(1);
  for (const Part& part : parts_) {
    filled.back().text += part.text;
    if (const auto group = to_number<std::uint32_t>(part.field)) {
      filled.back().group = group;
      filled.emplace_back();
    } else if (const auto value = run.find_header(part.field)) {
      filled.back().text += *value;
    } else if (!part.field.empty()) {
      throw invalid("there is no header " + part.field + "; for that very text, write <<" + part.field + '>');
    }
  }
  return filled;
}

}  // namespace sluice::xml
