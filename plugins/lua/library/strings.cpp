// `string` and `utf8`, without formats and patterns.
#include <clocale>
#include <cstring>
#include <cwctype>
#include <sluice/payload/json.hpp>

#include "library/library.hpp"
#include "library/pattern.hpp"
#include "runtime/origins.hpp"
#include "runtime/tables.hpp"
#include "runtime/values.hpp"

namespace sluice::lua {
namespace {

class Utf8Locale {
 public:
  Utf8Locale() {
    if (locale_ == nullptr) {
      throw system_error("load", "the locale C.UTF-8");
    }
  }
  Utf8Locale(const Utf8Locale&) = delete;
  Utf8Locale& operator=(const Utf8Locale&) = delete;
  ~Utf8Locale() { freelocale(locale_); }

  locale_t get() const { return locale_; }

 private:
  locale_t locale_ = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
};

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U; }

/// The text must be UTF-8, and not empty.
wint_t take_character(std::string_view& text) {
  const auto first = static_cast<unsigned char>(text.front());
  wint_t code = first < 0x80U ? first : first & (first < 0xE0U ? 0x1FU : (first < 0xF0U ? 0x0FU : 0x07U));
  for (text.remove_prefix(1); !text.empty() && continues_character(text.front()); text.remove_prefix(1)) {
    code = code << 6U | (static_cast<unsigned char>(text.front()) & 0x3FU);
  }
  return code;
}

std::string_view utf8_at(lua_State* lua, int index) {
  const std::string_view text = text_at(lua, index);
  if (!payload::is_utf8(text)) {
    throw wrong_value(lua, index, "UTF-8");
  }
  return text;
}

/// Lua's own would make MüLLER of Müller.
template <wint_t (*change)(wint_t, locale_t)>
int change_case(lua_State* lua) {
  const locale_t locale = state_of(lua).host.shared<Utf8Locale>().get();
  std::string changed;
  for (std::string_view rest = utf8_at(lua, 1); !rest.empty();) {
    if (const wint_t code = change(take_character(rest), locale); code < 0x80U) {
      changed += static_cast<char>(code);
    } else {
      state_of(lua).budget.check();
      changed += lua_pushfstring(lua, "%U", static_cast<long>(code));
      lua_pop(lua, 1);
    }
  }
  return push(lua, changed);
}

int repeat(lua_State* lua) {
  const std::string_view text = text_at(lua, 1);
  const lua_Integer count = integer_at(lua, 2);
  const std::string_view separator = text_at(lua, 3, "");
  if (count <= 0 || (text.empty() && separator.empty())) {
    return push(lua, "");
  }
  std::size_t size = 0;
  const bool overflows = __builtin_mul_overflow(text.size() + separator.size(), count, &size);
  Budget& budget = state_of(lua).budget;
  // The result is held twice, here and as Lua's copy.
  budget.check_room_for(overflows || size > SIZE_MAX / 2 ? SIZE_MAX : 2 * size);
  std::string all;
  all.reserve(size);
  all.append(text).append(separator);
  while (all.size() < size) {
    all.append(all, 0, size - all.size());
  }
  return push(lua, std::string_view(all).substr(0, size - separator.size()));
}

int trim_blanks(lua_State* lua) { return push(lua, trim(text_at(lua, 1))); }

int starts_with(lua_State* lua) { return push_boolean(lua, text_at(lua, 1).starts_with(text_at(lua, 2))); }

int ends_with(lua_State* lua) { return push_boolean(lua, text_at(lua, 1).ends_with(text_at(lua, 2))); }

int contains(lua_State* lua) { return push_boolean(lua, find_bytes(text_at(lua, 1), text_at(lua, 2)).has_value()); }

/// Calls `visit(part, is_last)` for what stands around the second argument in the first.
template <class Visit>
void each_part(lua_State* lua, Visit visit) {
  std::string_view rest = text_at(lua, 1);
  const std::string_view separator = text_at(lua, 2);
  luaL_argcheck(lua, !separator.empty(), 2, "the text is empty");
  while (const auto place = find_bytes(rest, separator)) {
    visit(rest.substr(0, *place), false);
    rest.remove_prefix(*place + separator.size());
  }
  visit(rest, true);
}

int split_at(lua_State* lua) {
  lua_settop(lua, 2);
  push_list(lua);
  lua_Integer count = 0;
  each_part(lua, [&](std::string_view part, bool /*is_last*/) {
    push(lua, part);
    lua_rawseti(lua, 3, ++count);
  });
  return 1;
}

int replace_text(lua_State* lua) {
  const std::string_view replacement = text_at(lua, 3);
  std::string result;
  each_part(lua, [&](std::string_view part, bool is_last) {
    result.append(part).append(is_last ? "" : replacement);
    state_of(lua).budget.check_room_for(result.size());
  });
  return push(lua, result);
}

/// As string.sub, but it counts characters.
int characters(lua_State* lua) {
  std::string_view text = utf8_at(lua, 1);
  const lua_Integer length = std::ssize(text) - std::ranges::count_if(text, continues_character);
  const auto position = [&](lua_Integer given) { return given < 0 ? length + given + 1 : given; };
  const lua_Integer first = std::max<lua_Integer>(position(integer_at(lua, 2)), 1);
  const lua_Integer last = std::min(position(integer_at(lua, 3, -1)), length);
  if (first > last) {
    return push(lua, "");
  }
  for (lua_Integer place = 1; place < first; ++place) {
    take_character(text);
  }
  std::string_view rest = text;
  for (lua_Integer place = first; place <= last; ++place) {
    take_character(rest);
  }
  return push(lua, text.substr(0, text.size() - rest.size()));
}

}  // namespace

void add_string(lua_State* lua) {
  add_stock(lua, luaopen_string,
            {{"byte", "ti"},
             {"char", "i"},
             {"len", "t"},
             {"pack", "t."},
             {"packsize", "t"},
             {"reverse", "t"},
             {"sub", "ti"},
             {"unpack", "tti"}});
  add_functions(lua, {{"contains", guarded<contains>},
                      {"ends_with", guarded<ends_with>},
                      {"lower", guarded<change_case<towlower_l>>},
                      {"rep", guarded<repeat>},
                      {"replace", guarded<replace_text>},
                      {"split", guarded<split_at>},
                      {"starts_with", guarded<starts_with>},
                      {"trim", guarded<trim_blanks>},
                      {"upper", guarded<change_case<towupper_l>>}});
  add_string_format(lua);
  add_string_patterns(lua);
}

void add_utf8(lua_State* lua) {
  add_stock(lua, luaopen_utf8,
            {{"char", "i"}, {"codepoint", "tii."}, {"codes", "t."}, {"len", "tii."}, {"offset", "ti"}});
  add_functions(lua, {{"sub", guarded<characters>}});
  using namespace std::string_view_literals;
  push(lua, "[\0-\x7F\xC2-\xFD][\x80-\xBF]*"sv);
  lua_setfield(lua, -2, "charpattern");
}

}  // namespace sluice::lua
