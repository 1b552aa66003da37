#pragma once

#include <sluice/host.hpp>

#include "language/translator.hpp"

namespace sluice::lua {

inline constexpr std::size_t longest_chunk = std::size_t{1} << 20U;

struct Source {
  std::string_view text;
  Form form = Form::chunk;
  int first_line = 1;  ///< That of the file on which the text begins.
};

/// A chunk or an expression that has been checked and translated. It belongs to no Lua state, and any thread may use
/// it.
class Chunk {
 public:
  /// Throws LineError.
  Chunk(Host& host, const Source& source);

  /// No other chunk of this plugin has the same.
  std::int64_t number() const { return number_; }
  const Translation& translation() const { return translation_; }
  /// Whether this global is a library that another plugin offers.
  bool calls_plugin(std::string_view global) const { return offered_.contains(global); }

 private:
  std::int64_t number_;
  Translation translation_;
  std::set<std::string, std::less<>> offered_;
};

}  // namespace sluice::lua
