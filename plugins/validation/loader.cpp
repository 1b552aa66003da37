#include "loader.hpp"

#include <fmt/format.h>
#include <libxml/uri.h>

#include <sluice/payload/xml.hpp>
#include <sluice/percent.hpp>
#include <sluice/site_file.hpp>

namespace sluice::validation {
namespace {

using Type = Json::Type;

constexpr std::string_view file_scheme = "file://";
constexpr std::size_t most_files = 1000;

/// An address without a fragment, as an absolute one.
std::string resolved(const std::string& address, const std::string& base) {
  if (address.empty()) {
    return base;
  }
  const std::string encoded = percent_encode(address, "!$%&'()*+,/:;=?@[]");
  return payload::adopt(xmlBuildURI(payload::as_xml(encoded), payload::as_xml(base)));
}

std::string folder_of(const std::string& uri) { return uri.substr(0, uri.rfind('/') + 1); }

/// The address and the fragment of the URI at this place.
std::pair<std::string, std::string> split_uri(const Place& place) {
  if (!place.json->is(Type::string)) {
    place.refuse("must be a text");
  }
  const std::string& uri = place.json->text;
  const auto mark = std::min(uri.find('#'), uri.size());
  return {uri.substr(0, mark), percent_decode(uri.substr(std::min(mark + 1, uri.size())))};
}

bool is_old_draft(const Place& declared) {
  const std::string address = split_uri(declared).first;
  const auto names = [&](std::string_view draft) {
    return address.ends_with(fmt::format("//json-schema.org/{}", draft));
  };
  if (names("draft-04/schema") || names("draft-06/schema") || names("draft-07/schema")) {
    return true;
  }
  if (!names("draft/2019-09/schema") && !names("draft/2020-12/schema") && !names("schema")) {
    declared.refuse("is none of the drafts 4, 6, 7, 2019-09 and 2020-12");
  }
  return false;
}

/// The part of a value that one step of a JSON pointer names, or null.
const Json* part_of(const Json& whole, std::string step) {
  for (auto tilde = step.find('~'); tilde != std::string::npos; tilde = step.find('~', tilde + 1)) {
    step.replace(tilde, 2, step.substr(tilde, 2) == "~1" ? "/" : "~");
  }
  if (const auto index = to_number<std::size_t>(step); whole.is(Type::list) && index && *index < whole.items.size()) {
    return &whole.items[*index];
  }
  return whole.find(step);
}

/// The rules that apply to the very value that these apply to.
Rules::List applied_in_place(const Rules& rules) {
  Rules::List all{rules.must_not, rules.condition, rules.if_so, rules.if_not};
  for (const Rules::List* list : {&rules.all_of, &rules.any_of, &rules.one_of}) {
    all.insert(all.end(), list->begin(), list->end());
  }
  for (const auto& [name, dependent] : rules.dependent_schemas) {
    all.push_back(dependent);
  }
  std::erase(all, nullptr);
  return all;
}

/// `is_done` is false for the rules on the way to these.
void refuse_circle(const Rules& rules, std::map<const Rules*, bool>& is_done, std::size_t depth) {
  constexpr std::size_t deepest = 200;
  const auto [entry, is_new] = is_done.try_emplace(&rules, false);
  if (!is_new && entry->second) {
    return;
  }
  if (!is_new || depth > deepest) {
    throw invalid(fmt::format("{}: its references go round in a circle, or more than {} deep", rules.where, deepest));
  }
  for (const Rules* next : applied_in_place(rules)) {
    refuse_circle(*next, is_done, depth + 1);
  }
  entry->second = true;
}

}  // namespace

JsonSchema::JsonSchema(const std::filesystem::path& path, const std::vector<std::string>& ignored) {
  Loader(*this, ignored).load(path);
}

Place Place::inner(const Json& part) const {
  Place place = *this;
  place.json = &part;
  place.where += '/' + (json->is(Type::list) ? std::to_string(&part - json->items.data()) : part.key);
  return place;
}

void Place::refuse(std::string_view reason) const { throw invalid(fmt::format("{}: {}", where, reason)); }

void Loader::load(const std::filesystem::path& path) {
  const std::string file = std::string(file_scheme) + percent_encode(path.native(), "/");
  open(file, file);
  // A reference may name an "$id" that stands further down, so all wait until their file has been read.
  for (; !unresolved_.empty(); unresolved_.pop_front()) {
    const Rules* target = compile(follow(unresolved_.front().place));
    unresolved_.front().from->all_of.push_back(target);
  }
  std::map<const Rules*, bool> is_done;
  for (const Rules& rules : schema_.rules) {
    refuse_circle(rules, is_done, 0);
  }
}

bool Loader::ignores(std::string_view name) const { return std::ranges::count(ignored_, name) > 0; }

Place Loader::open(const std::string& file, const std::string& uri) {
  const std::filesystem::path path = percent_decode(file.substr(file_scheme.size()));
  schema_.files.note(path);
  if (!std::filesystem::is_regular_file(path)) {
    throw invalid("there is no file " + path.native());
  }
  if (documents_.size() == most_files) {
    throw invalid(fmt::format("a schema can have {} files at most", most_files));
  }
  try {
    documents_.push_back(Json::parse(read_site_file(path)));
  } catch (const Error& error) {
    throw invalid(fmt::format("{}: {}", path.filename().native(), error.what()));
  }
  Place root{&documents_.back(), path.filename().native() + '#', uri, file};
  Place identified = root;
  identify(identified);
  named_.insert_or_assign(uri, identified);
  named_.insert_or_assign(file, identified);
  compile(root);
  return identified;
}

void Loader::identify(Place& place) {
  const Json& schema = *place.json;
  if (const Json* declared = schema.find("$schema")) {
    place.has_lone_references = is_old_draft(place.inner(*declared));
  }
  if (place.has_lone_references && schema.find("$ref") != nullptr) {
    return;
  }
  // Draft 4 calls it "id".
  for (const char* name : {"$id", "id"}) {
    if (const Json* id = schema.find(name)) {
      const auto [address, anchor] = split_uri(place.inner(*id));
      place.base = resolved(address, place.base);
      named_.try_emplace(anchor.empty() ? place.base : place.base + '#' + anchor, place);
    }
  }
  if (const Json* anchor = schema.find("$anchor")) {
    named_.try_emplace(place.base + '#' + anchor->text, place);
  }
}

const Rules* Loader::compile(Place place) {
  if (const auto known = compiled_.find(place.json); known != compiled_.end()) {
    return known->second;
  }
  Rules& rules = schema_.rules.emplace_back();
  compiled_[place.json] = &rules;
  rules.where = place.where;
  if (place.json->is(Type::boolean)) {
    rules.allows_nothing = place.json->text == "false";
  } else if (place.json->is(Type::object)) {
    identify(place);
    compile_keywords(rules, place);
  } else {
    place.refuse(fmt::format("a schema must be an object, true or false, and this is {}", place.json->type_name()));
  }
  return &rules;
}

void Loader::compile_keywords(Rules& rules, const Place& place) {
  const bool is_reference_alone = place.has_lone_references && place.json->find("$ref") != nullptr;
  for (const Json& keyword : place.json->items) {
    if (place.json->find(keyword.key) != &keyword) {
      place.inner(keyword).refuse("it is given twice");
    }
    if (ignores(keyword.key)) {
      continue;
    }
    if (keyword.key == "$ref") {
      unresolved_.push_back({&rules, place.inner(keyword)});
    } else if (is_reference_alone && !demands_nothing(keyword.key)) {
      schema_.warnings.push_back(
          place.inner(keyword).where +
          " is not checked: up to draft 7, nothing counts beside a $ref. Put both into an allOf");
    } else {
      add_keyword(*this, rules, place, keyword);
    }
  }
}

/// Many schemas have a web address as their "$id", and mean the files beside them by addresses beside that.
Place Loader::find_resource(const std::string& address, const Place& reference) {
  const std::string uri = resolved(address, reference.base);
  if (const auto known = named_.find(uri); known != named_.end()) {
    return known->second;
  }
  std::string file = uri.starts_with("file:///") ? uri : resolved(address, reference.file);
  if (const std::string beside = folder_of(reference.base);
      !file.starts_with("file:///") && !beside.empty() && uri.starts_with(beside)) {
    file = folder_of(reference.file) + uri.substr(beside.size());
  }
  if (!file.starts_with("file:///")) {
    reference.refuse(address + " is not fetched over the network. Save it as a file, and refer to that");
  }
  const auto known = named_.find(file);
  return known != named_.end() ? known->second : open(file, uri.empty() ? file : uri);
}

Place Loader::follow(const Place& reference) {
  const auto [address, fragment] = split_uri(reference);
  const std::string nothing = "there is nothing at " + reference.json->text;
  Place place = find_resource(address, reference);
  if (!fragment.empty() && !fragment.starts_with('/')) {
    const auto anchored = named_.find(place.base + '#' + fragment);
    if (anchored == named_.end()) {
      reference.refuse(nothing);
    }
    return anchored->second;
  }
  for (std::size_t slash = 0; slash < fragment.size();) {
    const auto end = std::min(fragment.find('/', slash + 1), fragment.size());
    const Json* part = part_of(*place.json, fragment.substr(slash + 1, end - slash - 1));
    if (part == nullptr) {
      reference.refuse(nothing);
    }
    place = place.inner(*part);
    slash = end;
  }
  return place;
}

}  // namespace sluice::validation
