#include "testing/plain_json.hpp"

#include <algorithm>
#include <sluice/payload/json.hpp>
#include <sluice/text.hpp>

namespace sluice::core {
namespace {

void sort_keys(payload::Json& value) {
  if (value.is(payload::Json::Type::object)) {
    std::ranges::stable_sort(value.items, {}, &payload::Json::key);
  }
  std::ranges::for_each(value.items, sort_keys);
}

std::optional<std::string> plain_value(std::string_view text) {
  try {
    payload::Json value = payload::Json::parse(text);
    sort_keys(value);
    return value.dump();
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

std::optional<std::string> plain_json(std::string_view text) {
  if (auto whole = plain_value(text)) {
    return whole;
  }
  std::string lines;
  for (const std::string& line : split(trim(text), "\r\n")) {
    const auto value = plain_value(line);
    if (!value) {
      return std::nullopt;
    }
    lines.append(lines.empty() ? "" : "\n").append(*value);
  }
  return lines.empty() ? std::nullopt : std::optional(lines);
}

}  // namespace sluice::core
