#pragma once

#include <sluice/run.hpp>

#include "messages.hpp"

namespace sluice::http {

/// Where Into puts a response: header.NAME, or body.FIELD.
class ResponsePlace {
 public:
  /// Invalid if the text names no such place.
  explicit ResponsePlace(std::string_view into);

  void fill(Run& run, const Response& response, const Body& answer) const;

 private:
  std::vector<std::string> path_;
  bool is_header_ = false;
};

}  // namespace sluice::http
