// Reads a JSON Schema, and the files that it refers to. loader.cpp has the files and the references, and keywords.cpp
// the other keywords.
#pragma once

#include <deque>
#include <filesystem>
#include <sluice/payload/file_cache.hpp>

#include "rules.hpp"

namespace sluice::validation {

/// Several threads may use it at once.
struct JsonSchema {
  /// Invalid if it cannot be read, or has a keyword that cannot be checked and is not among those to ignore.
  JsonSchema(const std::filesystem::path& path, const std::vector<std::string>& ignored);
  JsonSchema(const JsonSchema&) = delete;
  JsonSchema& operator=(const JsonSchema&) = delete;

  std::deque<Rules> rules;  ///< The first is the root.
  payload::FileVersions files;
  std::vector<std::string> warnings;
};

/// A value in one of a schema's files.
struct Place {
  const Json* json = nullptr;
  std::string where{};
  std::string base{};                ///< The URI that a reference in it is relative to.
  std::string file{};                ///< The URI of its file.
  bool has_lone_references = false;  ///< Up to draft 7, a "$ref" voids the keywords beside it.

  /// That of one of its fields or items.
  Place inner(const Json& part) const;
  [[noreturn]] void refuse(std::string_view reason) const;
};

class Loader {
 public:
  Loader(JsonSchema& schema, const std::vector<std::string>& ignored) : schema_(schema), ignored_(ignored) {}

  void load(const std::filesystem::path& path);

  const Rules* compile(Place place);
  bool ignores(std::string_view name) const;

 private:
  struct Reference {
    Rules* from;
    Place place;
  };

  Place open(const std::string& file, const std::string& uri);
  /// Follows "$schema", "$id" and "$anchor".
  void identify(Place& place);
  void compile_keywords(Rules& rules, const Place& place);
  Place find_resource(const std::string& address, const Place& reference);
  Place follow(const Place& reference);

  JsonSchema& schema_;
  const std::vector<std::string>& ignored_;
  std::deque<Json> documents_;
  std::map<std::string, Place> named_;  // By URI, with the fragment if it is an anchor.
  std::map<const Json*, const Rules*> compiled_;
  std::deque<Reference> unresolved_;
};

/// Adds one keyword of the schema at `owner` to its rules. It is defined in keywords.cpp.
void add_keyword(Loader& loader, Rules& rules, const Place& owner, const Json& keyword);

/// True for a keyword that demands nothing of a value, such as "title" or "$defs".
bool demands_nothing(std::string_view keyword);

}  // namespace sluice::validation
