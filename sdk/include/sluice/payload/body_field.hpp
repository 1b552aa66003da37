// For a step that adds what it has looked up to the run's body, as with Into="body.article". Link Sluice::json.
#pragma once

#include <sluice/payload/json.hpp>
#include <sluice/services/format.hpp>

namespace sluice::payload {

/// The most bytes of a body that gets a field, and of that field.
inline constexpr std::size_t longest_for_field = std::size_t{4} << 20U;

/// Adds the last field of the path if it is missing. Any other that is missing is invalid.
inline Json& field_at(Json& body, const std::vector<std::string>& path) {
  Json* place = &body;
  std::string name = "body";
  for (const std::string& key : path) {
    if (!place->is(Json::Type::object)) {
      throw invalid("Into: " + name + " is " + std::string(place->type_name()) + ", and cannot have a field");
    }
    name += '.' + key;
    const auto found = std::ranges::find(place->items.rbegin(), place->items.rend(), key, &Json::key);
    if (found == place->items.rend() && &key != &path.back()) {
      throw invalid("Into: " + name + " is missing");
    }
    place = found != place->items.rend() ? &*found : &place->add(key, {});
  }
  return *place;
}

/// Sets one field of the run's body, which must be JSON. `path` is not empty.
inline void set_body_field(Run& run, const std::vector<std::string>& path, std::string_view json) {
  const auto format = Format::of_body(run);
  if (format.name() != "json") {
    throw invalid("Into needs a body of JSON, and this one is " + std::string(format.name()) +
                  "; convert it first, or look up into headers");
  }
  Json body = Json::parse(format.decode(run, run.body(), longest_for_field));
  Json& field = field_at(body, path);
  field = Json::parse(json);
  field.key = path.back();
  run.body().assign(body.dump());
  run.set_header(ContentType::header, json_type);
}

}  // namespace sluice::payload
