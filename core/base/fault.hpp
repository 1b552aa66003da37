// Mistakes in the site's files.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sluice::core {

struct Fault {
  std::string file;
  int line = 1;
  std::string message;
  bool wants_plugin = false;  ///< It may be no mistake: the plugin that provides the name may be stopped.

  /// "file:line: message"
  std::string text() const;
};

using Faults = std::vector<Fault>;

/// Collects the faults of one file.
class FaultList {
 public:
  FaultList(std::string file, Faults& faults) : file_(std::move(file)), faults_(faults) {}

  void add(int line, std::string message) { faults_.push_back({file_, line, std::move(message)}); }
  void add_missing(int line, std::string message) { faults_.push_back({file_, line, std::move(message), true}); }
  std::size_t count() const { return faults_.size(); }

 private:
  std::string file_;
  Faults& faults_;
};

/// One fault a line.
std::string list_faults(const Faults& faults);

/// The known name that is nearest to `name`, if it is at most `most` slips away; else empty.
std::string nearest(std::string_view name, const std::vector<std::string>& known, std::size_t most);

/// `; did you mean "X"?` for a known name that `name` could be a slip for; else empty.
std::string suggestion(std::string_view name, const std::vector<std::string>& known);

}  // namespace sluice::core
