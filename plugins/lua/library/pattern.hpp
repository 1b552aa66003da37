// Searches with regular expressions and with Lua's patterns, within the chunk's limits.
#pragma once

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <vector>

#include "runtime/state.hpp"

namespace sluice::lua {

enum class Dialect : char { lua = 'l', regex = 'r' };

/// Where `part` first stands, in a time that grows only with the lengths.
std::optional<std::size_t> find_bytes(std::string_view text, std::string_view part);

/// Finds one match after the other.
class Search {
 public:
  /// The subject must outlive this.
  Search(lua_State* lua, Dialect dialect, std::string_view pattern, std::string_view subject);

  /// The next search begins there, and may match nothing there unless an earlier match ended at `last_end`.
  void resume(std::size_t place, std::optional<std::size_t> last_end = std::nullopt);
  /// Allows only one match, right where the search begins.
  void anchor() { is_anchored_ = true; }

  bool next();

  std::size_t begin() const { return places_[0]; }
  std::size_t end() const { return places_[1]; }
  std::size_t captures() const;
  /// 0 is the whole match. A group that took no part is null, and a () is its position.
  void push_capture(std::size_t number) const;
  /// Pushes all captures, or the whole match if there are none, and gives their count.
  int push_captures() const;
  /// The number of the group with that name.
  std::optional<std::size_t> group(const std::string& name) const;

 private:
  bool match_once();

  lua_State* lua_;
  Dialect dialect_;
  std::shared_ptr<const Pattern> pattern_;
  std::string_view subject_;
  std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> match_;
  std::unique_ptr<pcre2_match_context, void (*)(pcre2_match_context*)> context_;
  const std::size_t* places_ = nullptr;
  std::size_t place_ = 0;
  std::optional<std::size_t> last_end_;
  bool is_anchored_ = false;
};

}  // namespace sluice::lua
