// string.find, match, gmatch and gsub, and `regex`.
#include "library/library.hpp"
#include "library/pattern.hpp"
#include "runtime/origins.hpp"
#include "runtime/tables.hpp"
#include "runtime/values.hpp"

namespace sluice::lua {
namespace {

/// The first two arguments are the subject and the pattern.
Search search_in(lua_State* lua, Dialect dialect) {
  const std::string_view subject = text_at(lua, 1);
  const std::string_view pattern = text_at(lua, 2);
  const bool is_anchored = dialect == Dialect::lua && pattern.starts_with('^');
  Search search(lua, dialect, pattern.substr(is_anchored ? 1 : 0), subject);
  if (is_anchored) {
    search.anchor();
  }
  return search;
}

/// The third argument, as an offset into the first.
std::size_t start_of_search(lua_State* lua) {
  const lua_Integer length = std::ssize(text_at(lua, 1));
  const lua_Integer given = integer_at(lua, 3, 1);
  return static_cast<std::size_t>(given > 0 ? given - 1 : (given == 0 || given < -length ? 0 : length + given));
}

int push_nil(lua_State* lua) {
  lua_pushnil(lua);
  return 1;
}

int push_span(lua_State* lua, std::size_t begin, std::size_t end) {
  return push_integer(lua, static_cast<lua_Integer>(begin) + 1) + push_integer(lua, static_cast<lua_Integer>(end));
}

int find(lua_State* lua) {
  const std::size_t start = start_of_search(lua);
  const std::string_view subject = text_at(lua, 1);
  const std::string_view part = text_at(lua, 2);
  if (holds(lua, 4) || part.find_first_of("^$*+?.([%-") == std::string_view::npos) {
    const auto place = start <= subject.size() ? find_bytes(subject.substr(start), part) : std::nullopt;
    return place ? push_span(lua, start + *place, start + *place + part.size()) : push_nil(lua);
  }
  Search search = search_in(lua, Dialect::lua);
  search.resume(start);
  if (!search.next()) {
    return push_nil(lua);
  }
  push_span(lua, search.begin(), search.end());
  return 2 + (search.captures() > 0 ? search.push_captures() : 0);
}

template <Dialect dialect>
int match(lua_State* lua) {
  Search search = search_in(lua, dialect);
  search.resume(dialect == Dialect::lua ? start_of_search(lua) : 0);
  return search.next() ? search.push_captures() : push_nil(lua);
}

/// Its upvalues are the subject, the pattern, the place of the next search, and whether a match ended there.
int next_match(lua_State* lua) {
  Search search(lua, Dialect::lua, view(lua, lua_upvalueindex(2)), view(lua, lua_upvalueindex(1)));
  const auto place = static_cast<std::size_t>(lua_tointeger(lua, lua_upvalueindex(3)));
  search.resume(place, holds(lua, lua_upvalueindex(4)) ? std::optional(place) : std::nullopt);
  if (!search.next()) {
    return 0;
  }
  push_integer(lua, static_cast<lua_Integer>(search.end()));
  lua_replace(lua, lua_upvalueindex(3));
  push_boolean(lua, true);
  lua_replace(lua, lua_upvalueindex(4));
  return search.push_captures();
}

int each_match(lua_State* lua) {
  const std::size_t start = start_of_search(lua);
  text_at(lua, 2);
  lua_settop(lua, 2);
  push_integer(lua, static_cast<lua_Integer>(start));
  push_boolean(lua, false);
  lua_pushcclosure(lua, guarded<next_match>, 4);
  return 1;
}

/// Takes what follows the % of Lua or the $ of a regular expression: a digit, or for those also {12} or {name}.
std::size_t take_group(const Search& search, Dialect dialect, std::string_view& rest) {
  const bool has_braces = dialect == Dialect::regex && rest.starts_with('{') && rest.find('}') != std::string::npos;
  const std::string name(has_braces ? rest.substr(1, rest.find('}') - 1) : rest.substr(0, 1));
  rest.remove_prefix(name.size() + (has_braces ? 2 : 0));
  if (const auto number = to_number<std::size_t>(name)) {
    return dialect == Dialect::lua && number == 1U && search.captures() == 0 ? 0 : *number;
  }
  if (const auto number = search.group(name)) {
    return *number;
  }
  throw invalid(std::string("the replacement names the group ") + excerpt(name) + ", which the pattern lacks; write " +
                (dialect == Dialect::lua ? "%% for a percent sign" : "$$ for a dollar sign"));
}

void append_template(lua_State* lua, const Search& search, Dialect dialect, std::string& result) {
  const char mark = dialect == Dialect::lua ? '%' : '$';
  std::string_view rest = text_at(lua, 3);
  for (auto place = rest.find(mark); place != std::string_view::npos; place = rest.find(mark)) {
    result += rest.substr(0, place);
    rest.remove_prefix(place + 1);
    if (rest.starts_with(mark)) {
      result += mark;
      rest.remove_prefix(1);
    } else {
      search.push_capture(take_group(search, dialect, rest));
      result += holds(lua, -1) ? text_at(lua, -1) : "";
      lua_pop(lua, 1);
    }
    state_of(lua).budget.check_room_for(result.size());
  }
  result += rest;
}

/// Pushes what the function or the table in the third argument gives for the match.
void push_replacement(lua_State* lua, const Search& search) {
  if (lua_isfunction(lua, 3)) {
    lua_pushvalue(lua, 3);
    lua_call(lua, search.push_captures(), 1);
  } else {
    search.push_capture(search.captures() == 0 ? 0 : 1);
    lua_gettable(lua, 3);
  }
}

/// The result grows in a buffer of Lua's, so that it counts against the limit also while a callback runs.
template <Dialect dialect>
int replace(lua_State* lua) {
  lua_settop(lua, 4);
  Search search = search_in(lua, dialect);
  const std::string_view subject = view(lua, 1);
  const lua_Integer most = integer_at(lua, 4, LUA_MAXINTEGER);
  const bool is_computed = lua_isfunction(lua, 3) || lua_istable(lua, 3) || type_of(lua, 3) == Type::header;
  luaL_Buffer result;
  luaL_buffinit(lua, &result);
  std::size_t copied = 0;
  lua_Integer count = 0;
  for (; count < most && search.next(); ++count) {
    luaL_addlstring(&result, subject.data() + copied, search.begin() - copied);
    std::string piece;
    if (is_computed) {
      push_replacement(lua, search);
      piece = holds(lua, -1) ? text_at(lua, -1) : subject.substr(search.begin(), search.end() - search.begin());
      lua_pop(lua, 1);
    } else {
      append_template(lua, search, dialect, piece);
    }
    luaL_addlstring(&result, piece.data(), piece.size());
    copied = search.end();
  }
  luaL_addlstring(&result, subject.data() + copied, subject.size() - copied);
  luaL_pushresult(&result);
  return dialect == Dialect::lua ? 1 + push_integer(lua, count) : 1;
}

int test_for_match(lua_State* lua) { return push_boolean(lua, search_in(lua, Dialect::regex).next()); }

int all_matches(lua_State* lua) {
  Search search = search_in(lua, Dialect::regex);
  push_list(lua);
  for (lua_Integer count = 1; search.next(); ++count) {
    if (search.captures() <= 1) {
      search.push_capture(search.captures());
    } else {
      push_list(lua);
      for (std::size_t number = 1; number <= search.captures(); ++number) {
        search.push_capture(number);
        lua_rawseti(lua, -2, static_cast<lua_Integer>(number));
      }
    }
    lua_rawseti(lua, -2, count);
  }
  return 1;
}

int split_at_matches(lua_State* lua) {
  Search search = search_in(lua, Dialect::regex);
  const std::string_view subject = view(lua, 1);
  push_list(lua);
  std::size_t start = 0;
  lua_Integer count = 0;
  while (search.next()) {
    // An empty match at either end parts nothing.
    if (search.end() > 0 && search.begin() < subject.size()) {
      push(lua, subject.substr(start, search.begin() - start));
      lua_rawseti(lua, -2, ++count);
      start = search.end();
    }
  }
  push(lua, subject.substr(start));
  lua_rawseti(lua, -2, ++count);
  return 1;
}

}  // namespace

void add_string_patterns(lua_State* lua) {
  add_functions(lua, {{"find", guarded<find>},
                      {"gmatch", guarded<each_match>},
                      {"gsub", guarded<replace<Dialect::lua>>},
                      {"match", guarded<match<Dialect::lua>>}});
}

void add_regex(lua_State* lua) {
  add_functions(lua, {{"all", guarded<all_matches>},
                      {"match", guarded<match<Dialect::regex>>},
                      {"replace", guarded<replace<Dialect::regex>>},
                      {"split", guarded<split_at_matches>},
                      {"test", guarded<test_for_match>}});
}

}  // namespace sluice::lua
