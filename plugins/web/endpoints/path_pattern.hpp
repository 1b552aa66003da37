#pragma once

#include <sluice/headers.hpp>

namespace web {

/// A path such as /orders/{id}, in which {id} stands for any one segment.
class PathPattern {
 public:
  PathPattern() = default;
  explicit PathPattern(std::string_view text) : segments_(sluice::split(text, "/")) {}

  /// Invalid unless an endpoint may have this path.
  static void check(std::string_view text);

  /// `segments` are decoded.
  bool matches(const std::vector<std::string>& segments) const;
  /// The values of the variables in a path that matches, under their names.
  sluice::Headers values_in(const std::vector<std::string>& segments) const;
  /// The segments, with an empty one for each variable. Of two patterns that match a path, the one with the greater
  /// shape is the more exact: /orders/new before /orders/{id}.
  std::vector<std::string> shape() const;

 private:
  std::vector<std::string> segments_;
};

}  // namespace web
