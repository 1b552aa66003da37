#include "testing/misfit.hpp"

#include <fmt/format.h>

#include "testing/plain_json.hpp"

namespace sluice::core {
namespace {

std::string exact_misfit(std::string_view bytes, std::string_view exact) {
  if (bytes == exact) {
    return "";
  }
  const auto place = static_cast<std::size_t>(std::ranges::mismatch(bytes, exact).in1 - bytes.begin());
  return fmt::format("is {}, and should be {}", excerpt(bytes, place), excerpt(exact, place));
}

std::string json_misfit(std::string_view bytes, std::string_view expected) {
  const auto wanted = plain_json(expected);
  if (!wanted) {
    throw invalid(fmt::format("what is expected is not JSON: {}", excerpt(expected)));
  }
  const auto found = plain_json(bytes);
  return found ? exact_misfit(*found, *wanted) : fmt::format("is {}, and should be JSON", excerpt(bytes));
}

std::string value_misfit(const Headers& values, const Element& wanted, std::string_view noun) {
  const std::string name = wanted.get("name");
  const Header* found = values.find(name);
  if (!wanted.is(noun)) {
    return found != nullptr ? fmt::format("has the {} {}", noun, name) : "";
  }
  if (found == nullptr) {
    return fmt::format("lacks the {} {}", noun, name);
  }
  const Attribute* value = wanted.find("value") != nullptr ? wanted.find("value") : wanted.find("json");
  const std::string why = misfit(found->value, value != nullptr ? std::optional(value->value) : std::nullopt, wanted);
  return why.empty() ? "" : fmt::format("has a {} {} that {}", noun, name, why);
}

}  // namespace

bool has_part(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

std::string excerpt(std::string_view bytes, std::size_t around) {
  constexpr std::size_t shown = 200;
  const std::size_t from = bytes.size() > shown && around > shown / 2 ? around - shown / 2 : 0;
  return fmt::format("{}\"{}\"{}", from > 0 ? "..." : "", bytes.substr(from, shown),
                     bytes.size() > from + shown ? fmt::format("... ({} bytes)", bytes.size()) : "");
}

std::string misfit(std::string_view bytes, const std::optional<std::string>& exact, const Element& wanted) {
  if (wanted.find("compare") != nullptr && !(exact && same_name(wanted.get("compare"), "json"))) {
    throw invalid("compare: the only choice is \"json\", and it needs a content");
  }
  if (exact) {
    const bool is_json = wanted.find("json") != nullptr || wanted.find("compare") != nullptr;
    return is_json ? json_misfit(bytes, *exact) : exact_misfit(bytes, *exact);
  }
  const Attribute* part = wanted.find("contains");
  if (part == nullptr || has_part(bytes, part->value)) {
    return "";
  }
  return fmt::format("is {}, and should contain {}", excerpt(bytes), excerpt(part->value));
}

std::string values_misfit(const Headers& values, const Element& wanted, std::string_view noun) {
  for (const Element& one : values_in(wanted, noun)) {
    if (std::string why = value_misfit(values, one, noun); !why.empty()) {
      return why;
    }
  }
  return "";
}

}  // namespace sluice::core
