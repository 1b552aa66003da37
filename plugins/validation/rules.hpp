// A JSON Schema as it is kept in memory. loader.hpp makes it, and judge.hpp holds values to it.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <sluice/payload/json.hpp>

#include "number.hpp"
#include "pattern.hpp"
#include "text_formats.hpp"

namespace sluice::validation {

using payload::Json;

struct Bound {
  Number number;
  std::string written;
  bool is_exclusive = false;
};

struct CountRange {
  std::uint64_t least = 0;
  std::uint64_t most = UINT64_MAX;
};

/// What "enum" or "const" allows.
struct Allowed {
  std::set<std::string> values;  ///< As `canonical` gives them.
  std::string described;
};

/// One schema or subschema. The members are named after its keywords. A null one demands nothing.
struct Rules {
  using List = std::vector<const Rules*>;

  std::string where;  ///< Such as "order.json#/properties/id".
  bool allows_nothing = false;

  std::vector<std::string> types;
  std::vector<Allowed> allowed;

  std::vector<Bound> minimums;
  std::vector<Bound> maximums;
  std::optional<Bound> multiple_of;
  bool must_be_whole = false;

  CountRange length;
  std::optional<Pattern> pattern;
  const TextFormat* format = nullptr;

  CountRange item_count;
  List prefix_items;
  const Rules* items = nullptr;
  const Rules* contains = nullptr;
  CountRange contained{.least = 1};
  bool unique_items = false;
  const Rules* unevaluated_items = nullptr;

  CountRange property_count;
  std::vector<std::string> required;
  std::map<std::string, const Rules*, std::less<>> properties;
  std::vector<std::pair<Pattern, const Rules*>> pattern_properties;
  const Rules* additional_properties = nullptr;
  const Rules* property_names = nullptr;
  std::vector<std::pair<std::string, std::string>> dependent_required;
  std::vector<std::pair<std::string, const Rules*>> dependent_schemas;
  const Rules* unevaluated_properties = nullptr;

  List all_of;  ///< With the target of "$ref".
  List any_of;
  List one_of;
  const Rules* must_not = nullptr;
  const Rules* condition = nullptr;
  const Rules* if_so = nullptr;
  const Rules* if_not = nullptr;
};

/// A text that is the same for values which JSON Schema counts as equal. It is defined in judge.cpp.
std::string canonical(const Json& value);

}  // namespace sluice::validation
