// Turns each keyword of a schema into rules. One that is not known is refused, since it may be a demand, or a slip for
// one, that would otherwise let every value pass.
#include <fmt/format.h>

#include <array>
#include <sluice/error.hpp>
#include <sluice/text.hpp>
#include <span>

#include "loader.hpp"

namespace sluice::validation {
namespace {

using Type = Json::Type;

/// One keyword, and the ways to read its value.
struct Keyword {
  Loader& loader;
  const Place& owner;
  Place place;

  const Json& as(Type type) const {
    if (!place.json->is(type)) {
      place.refuse(fmt::format("must be {}, but is {}", Json{type}.type_name(), place.json->type_name()));
    }
    return *place.json;
  }

  Keyword inner(const Json& part) const { return {loader, owner, place.inner(part)}; }
  const Json* beside(std::string_view name) const { return loader.ignores(name) ? nullptr : owner.json->find(name); }
  const std::string& text() const { return as(Type::string).text; }
  bool is_true() const { return as(Type::boolean).text == "true"; }
  const Rules* schema() const { return loader.compile(place); }

  Bound bound(bool is_exclusive) const { return {Number(as(Type::number).text), place.json->text, is_exclusive}; }

  std::uint64_t count() const {
    const std::string& written = as(Type::number).text;
    const auto number = to_number<std::uint64_t>(written.substr(0, written.find('.')));
    if (!number || Number(std::to_string(*number)) != Number(written)) {
      place.refuse("must be a whole number from 0 up, such as 10");
    }
    return *number;
  }

  Pattern pattern(const std::string& written) const {
    try {
      return Pattern(written);
    } catch (const Error& error) {
      place.refuse(error.what());
    }
  }

  std::vector<std::string> texts() const {
    std::vector<std::string> all;
    for (const Json& item : as(Type::list).items) {
      all.push_back(inner(item).text());
    }
    return all;
  }

  Rules::List schemas() const {
    Rules::List all;
    for (const Json& item : as(Type::list).items) {
      all.push_back(inner(item).schema());
    }
    return all;
  }

  Rules::List some_schemas() const {
    if (as(Type::list).items.empty()) {
      place.refuse("must not be empty");
    }
    return schemas();
  }

  [[noreturn]] void refuse_unknown(const std::string& name) const {
    place.refuse(fmt::format("{0} cannot be checked. If it need not be, give the step Ignore={0}", in_quotes(name)));
  }
};

void add_type(Rules& rules, const Keyword& keyword) {
  constexpr std::array known{"null", "boolean", "object", "array", "number", "integer", "string"};
  rules.types = keyword.place.json->is(Type::list) ? keyword.texts() : std::vector{keyword.text()};
  const auto is_known = [&](const std::string& type) { return std::ranges::count(known, type) > 0; };
  if (rules.types.empty() || !std::ranges::all_of(rules.types, is_known)) {
    keyword.place.refuse(fmt::format("the types are {}", fmt::join(known, ", ")));
  }
}

Allowed allow(std::span<const Json> values) {
  constexpr std::size_t longest = 200;
  Allowed allowed;
  for (const Json& value : values) {
    allowed.values.insert(canonical(value));
    allowed.described += (allowed.described.empty() ? "" : ", ") + value.dump();
  }
  if (allowed.described.size() > longest || values.empty()) {
    allowed.described = "a value that the schema lists";
  } else if (values.size() > 1) {
    allowed.described.insert(0, "one of ");
  }
  return allowed;
}

/// In draft 4, "exclusiveMinimum" is true or false, and says how "minimum" is meant.
bool is_made_exclusive(const Keyword& keyword, std::string_view by) {
  const Json* flag = keyword.beside(by);
  return flag != nullptr && flag->is(Type::boolean) && flag->text == "true";
}

void add_exclusive(std::vector<Bound>& bounds, const Keyword& keyword, std::string_view plain) {
  if (!keyword.place.json->is(Type::boolean) || keyword.beside(plain) == nullptr) {
    bounds.push_back(keyword.bound(true));
  }
}

void add_multiple(Rules& rules, const Keyword& keyword) {
  rules.multiple_of = keyword.bound(false);
  if (!rules.multiple_of->number.can_divide()) {
    keyword.place.refuse("must be above 0, and have at most 18 significant digits");
  }
}

/// OpenAPI has formats for numbers too.
void add_format(Rules& rules, const Keyword& keyword) {
  const std::string& name = keyword.text();
  if (keyword.loader.ignores(name)) {
    return;
  }
  if (name == "int32" || name == "int64") {
    const std::string least = std::to_string(name == "int32" ? INT32_MIN : INT64_MIN);
    const std::string most = std::to_string(name == "int32" ? INT32_MAX : INT64_MAX);
    rules.minimums.push_back({Number(least), least});
    rules.maximums.push_back({Number(most), most});
    rules.must_be_whole = true;
    return;
  }
  rules.format = find_text_format(name);
  if (rules.format == nullptr) {
    keyword.refuse_unknown(name);
  }
}

/// Before 2020-12, "items" could be a list, and "additionalItems" was for the items behind those.
void add_items(Rules& rules, const Keyword& keyword) {
  if (keyword.place.json->is(Type::list) && keyword.beside("prefixItems") == nullptr) {
    rules.prefix_items = keyword.schemas();
  } else {
    rules.items = keyword.schema();
  }
}

void add_additional_items(Rules& rules, const Keyword& keyword) {
  const Rules* additional = keyword.schema();
  if (const Json* items = keyword.beside("items"); items != nullptr && items->is(Type::list)) {
    rules.items = additional;
  }
}

void add_properties(Rules& rules, const Keyword& keyword) {
  for (const Json& field : keyword.as(Type::object).items) {
    if (!rules.properties.emplace(field.key, keyword.inner(field).schema()).second) {
      keyword.inner(field).place.refuse("it is given twice");
    }
  }
}

void add_pattern_properties(Rules& rules, const Keyword& keyword) {
  for (const Json& field : keyword.as(Type::object).items) {
    rules.pattern_properties.emplace_back(keyword.pattern(field.key), keyword.inner(field).schema());
  }
}

void add_dependencies(Rules& rules, const Keyword& keyword) {
  for (const Json& field : keyword.as(Type::object).items) {
    if (!field.is(Type::list)) {
      rules.dependent_schemas.emplace_back(field.key, keyword.inner(field).schema());
      continue;
    }
    for (const std::string& needed : keyword.inner(field).texts()) {
      rules.dependent_required.emplace_back(field.key, needed);
    }
  }
}

/// They are compiled even if nothing refers to them by a pointer, since each may have an "$id".
void add_definitions(Rules& /*rules*/, const Keyword& keyword) {
  for (const Json& field : keyword.as(Type::object).items) {
    keyword.inner(field).schema();
  }
}

using K = const Keyword&;

constexpr std::pair<std::string_view, void (*)(Rules&, K)> keywords[] = {
    {"$defs", add_definitions},
    {"definitions", add_definitions},
    {"type", add_type},
    {"enum", [](Rules& rules, K given) { rules.allowed.push_back(allow(given.as(Type::list).items)); }},
    {"const",
     [](Rules& rules, K given) {
       rules.allowed.push_back(allow({given.place.json, 1}));
     }},
    {"minimum", [](Rules& rules,
                   K given) { rules.minimums.push_back(given.bound(is_made_exclusive(given, "exclusiveMinimum"))); }},
    {"maximum", [](Rules& rules,
                   K given) { rules.maximums.push_back(given.bound(is_made_exclusive(given, "exclusiveMaximum"))); }},
    {"exclusiveMinimum", [](Rules& rules, K given) { add_exclusive(rules.minimums, given, "minimum"); }},
    {"exclusiveMaximum", [](Rules& rules, K given) { add_exclusive(rules.maximums, given, "maximum"); }},
    {"multipleOf", add_multiple},
    {"minLength", [](Rules& rules, K given) { rules.length.least = given.count(); }},
    {"maxLength", [](Rules& rules, K given) { rules.length.most = given.count(); }},
    {"pattern", [](Rules& rules, K given) { rules.pattern = given.pattern(given.text()); }},
    {"format", add_format},
    {"minItems", [](Rules& rules, K given) { rules.item_count.least = given.count(); }},
    {"maxItems", [](Rules& rules, K given) { rules.item_count.most = given.count(); }},
    {"prefixItems", [](Rules& rules, K given) { rules.prefix_items = given.schemas(); }},
    {"items", add_items},
    {"additionalItems", add_additional_items},
    {"contains", [](Rules& rules, K given) { rules.contains = given.schema(); }},
    {"minContains", [](Rules& rules, K given) { rules.contained.least = given.count(); }},
    {"maxContains", [](Rules& rules, K given) { rules.contained.most = given.count(); }},
    {"uniqueItems", [](Rules& rules, K given) { rules.unique_items = given.is_true(); }},
    {"unevaluatedItems", [](Rules& rules, K given) { rules.unevaluated_items = given.schema(); }},
    {"minProperties", [](Rules& rules, K given) { rules.property_count.least = given.count(); }},
    {"maxProperties", [](Rules& rules, K given) { rules.property_count.most = given.count(); }},
    {"required", [](Rules& rules, K given) { rules.required = given.texts(); }},
    {"properties", add_properties},
    {"patternProperties", add_pattern_properties},
    {"additionalProperties", [](Rules& rules, K given) { rules.additional_properties = given.schema(); }},
    {"propertyNames", [](Rules& rules, K given) { rules.property_names = given.schema(); }},
    {"dependencies", add_dependencies},
    {"dependentRequired", add_dependencies},
    {"dependentSchemas", add_dependencies},
    {"unevaluatedProperties", [](Rules& rules, K given) { rules.unevaluated_properties = given.schema(); }},
    {"allOf", [](Rules& rules, K given) { rules.all_of = given.some_schemas(); }},
    {"anyOf", [](Rules& rules, K given) { rules.any_of = given.some_schemas(); }},
    {"oneOf", [](Rules& rules, K given) { rules.one_of = given.some_schemas(); }},
    {"not", [](Rules& rules, K given) { rules.must_not = given.schema(); }},
    {"if", [](Rules& rules, K given) { rules.condition = given.schema(); }},
    {"then", [](Rules& rules, K given) { rules.if_so = given.schema(); }},
    {"else", [](Rules& rules, K given) { rules.if_not = given.schema(); }},
};

}  // namespace

bool demands_nothing(std::string_view keyword) {
  constexpr std::array known{"$schema", "$id",         "id",         "$anchor",     "$comment",
                             "$defs",   "definitions", "title",      "description", "default",
                             "example", "examples",    "deprecated", "readOnly",    "writeOnly"};
  return keyword.starts_with("x-") || std::ranges::count(known, keyword) > 0;
}

void add_keyword(Loader& loader, Rules& rules, const Place& owner, const Json& keyword) {
  const Keyword given{loader, owner, owner.inner(keyword)};
  const auto* found = std::ranges::find_if(keywords, [&](const auto& one) { return one.first == keyword.key; });
  if (found != std::end(keywords)) {
    found->second(rules, given);
  } else if (!demands_nothing(keyword.key)) {
    given.refuse_unknown(keyword.key);
  }
}

}  // namespace sluice::validation
