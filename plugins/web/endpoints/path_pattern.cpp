#include "path_pattern.hpp"

#include <set>
#include <sluice/percent.hpp>

#include "../assets.hpp"

namespace web {
namespace {

bool is_variable(std::string_view segment) { return segment.starts_with('{') && segment.ends_with('}'); }

std::string name_in(const std::string& variable) { return variable.substr(1, variable.size() - 2); }

bool belongs_to_server(const std::vector<std::string>& segments) {
  const std::string& first = segments.front();
  const bool is_api = first == "api" && (segments.size() == 1 || segments[1] == "v1" || is_variable(segments[1]));
  return is_api || first == "healthz" || first == "metrics" || first == "pages" || !asset("console/" + first).empty();
}

}  // namespace

void PathPattern::check(std::string_view text) {
  const auto segments = sluice::split(text, "/");
  if (!text.starts_with('/') || segments.empty() || is_variable(segments.front())) {
    throw sluice::invalid("Path must begin with / and a name, as in /orders/{id}");
  }
  if (belongs_to_server(segments)) {
    throw sluice::invalid("Path " + sluice::in_quotes(text) + " belongs to the web server's own API or console");
  }
  std::set<std::string> names;
  for (const std::string& segment : segments) {
    const std::string word = is_variable(segment) ? name_in(segment) : segment;
    if (word.empty() || word == "." || word == ".." || sluice::percent_encode(word, ":@") != word) {
      throw sluice::invalid("Path: " + sluice::in_quotes(segment) + " is neither a plain name nor one in { and }");
    }
    if (is_variable(segment) && !names.insert(sluice::lower(word)).second) {
      throw sluice::invalid("Path has " + segment + " twice");
    }
  }
}

bool PathPattern::matches(const std::vector<std::string>& segments) const {
  return std::ranges::equal(segments_, segments, [](const std::string& own, const std::string& given) {
    return is_variable(own) || own == given;
  });
}

sluice::Headers PathPattern::values_in(const std::vector<std::string>& segments) const {
  sluice::Headers values;
  for (std::size_t place = 0; place < segments_.size(); ++place) {
    if (is_variable(segments_[place])) {
      values.set({name_in(segments_[place]), segments[place]});
    }
  }
  return values;
}

std::vector<std::string> PathPattern::shape() const {
  std::vector<std::string> shape = segments_;
  std::ranges::replace_if(shape, is_variable, "");
  return shape;
}

}  // namespace web
