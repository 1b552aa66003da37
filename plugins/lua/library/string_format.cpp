// string.format. %d and %f work on a number's digits, and %s on characters. The rest is left to Lua's own.
#include <sluice/payload/json.hpp>

#include "library/library.hpp"
#include "runtime/decimal.hpp"
#include "runtime/origins.hpp"
#include "runtime/values.hpp"

namespace sluice::lua {
namespace {

struct Conversion {
  std::string_view written{};  ///< Such as "%-8.2f".
  std::string_view flags{};
  std::size_t width = 0;
  std::optional<std::size_t> precision{};

  char letter() const { return written.back(); }
  bool has(char flag) const { return flags.find(flag) != std::string_view::npos; }
};

/// The format begins with a percent sign.
Conversion read_conversion(std::string_view format) {
  std::string_view rest = format.substr(1);
  const auto take = [&](std::string_view letters) {
    const std::string_view taken = rest.substr(0, rest.find_first_not_of(letters));
    rest.remove_prefix(taken.size());
    return taken;
  };
  const auto take_number = [&] {
    const std::string_view digits = take("0123456789");
    if (digits.size() > 4) {
      throw invalid("a width or a precision in a format may have four digits at most");
    }
    return to_number<std::size_t>(digits).value_or(0);
  };
  Conversion conversion{.flags = take("-+ #0")};
  conversion.width = take_number();
  if (rest.starts_with('.')) {
    rest.remove_prefix(1);
    conversion.precision = take_number();
  }
  if (rest.empty()) {
    throw invalid("the format ends within a conversion");
  }
  conversion.written = format.substr(0, format.size() - rest.size() + 1);
  return conversion;
}

std::string padded(const Conversion& conversion, const std::string& text, std::size_t length) {
  const std::string blanks(conversion.width > length ? conversion.width - length : 0, ' ');
  return conversion.has('-') ? text + blanks : blanks + text;
}

std::string format_number(const Conversion& conversion, std::string digits, std::size_t least_digits) {
  std::string sign = conversion.has('+') ? "+" : (conversion.has(' ') ? " " : "");
  if (digits.starts_with('-')) {
    sign = "-";
    digits.erase(0, 1);
  }
  if (conversion.has('0') && !conversion.has('-') && conversion.width > sign.size()) {
    least_digits = std::max(least_digits, conversion.width - sign.size());
  }
  digits.insert(0, std::max(least_digits, digits.size()) - digits.size(), '0');
  return padded(conversion, sign + digits, sign.size() + digits.size());
}

std::string format_text(const Conversion& conversion, std::string_view text) {
  const bool is_utf8 = payload::is_utf8(text);
  std::size_t length = 0;
  std::size_t end = 0;
  for (; end < text.size(); ++end) {
    if (!is_utf8 || (static_cast<unsigned char>(text[end]) & 0xC0U) != 0x80U) {
      if (length == conversion.precision) {
        break;
      }
      ++length;
    }
  }
  return padded(conversion, std::string(text.substr(0, end)), length);
}

std::string convert(lua_State* lua, const Conversion& conversion, int index) {
  const char letter = conversion.letter();
  if (letter == 'd' || letter == 'i') {
    const std::string digits = decimal::shortest(number_at(lua, index));
    if (digits.find('.') != std::string::npos) {
      throw wrong_value(lua, index, "a whole number");
    }
    return format_number(conversion, digits, conversion.precision.value_or(0));
  }
  if (letter == 'f') {
    const auto places = static_cast<std::int64_t>(conversion.precision.value_or(6));
    return format_number(conversion, decimal::round(number_at(lua, index), places, decimal::Rounding::half_up), 0);
  }
  if (letter == 's') {
    const bool is_word = lua_isboolean(lua, index) || push_metamethod(lua, index, "__tostring");
    return format_text(conversion, is_word ? luaL_tolstring(lua, index, nullptr) : text_at(lua, index));
  }
  if (letter == 'q' && type_of(lua, index) == Type::decimal) {
    return number_at(lua, index);
  }
  make_plain(lua, index);
  lua_pushvalue(lua, lua_upvalueindex(1));
  push(lua, conversion.written);
  lua_pushvalue(lua, index);
  lua_call(lua, 2, 1);
  return std::string(view(lua, -1));
}

/// Its upvalue is Lua's own.
int format(lua_State* lua) {
  const int count = lua_gettop(lua);
  std::string_view rest = text_at(lua, 1);
  luaL_Buffer text;
  luaL_buffinit(lua, &text);
  const int top = lua_gettop(lua);
  for (int index = 1; rest.find('%') != std::string_view::npos;) {
    luaL_addlstring(&text, rest.data(), rest.find('%'));
    rest.remove_prefix(rest.find('%'));
    const Conversion conversion = read_conversion(rest);
    rest.remove_prefix(conversion.written.size());
    std::string piece = "%";
    if (conversion.written != "%%") {
      ++index;
      luaL_argcheck(lua, index <= count, index, "no value");
      piece = convert(lua, conversion, index);
      lua_settop(lua, top);
    }
    luaL_addlstring(&text, piece.data(), piece.size());
    state_of(lua).budget.check();
  }
  luaL_addlstring(&text, rest.data(), rest.size());
  luaL_pushresult(&text);
  return 1;
}

}  // namespace

void add_string_format(lua_State* lua) {
  add_stock(lua, luaopen_string, {{"format"}});
  lua_getfield(lua, -1, "format");
  lua_pushcclosure(lua, guarded<format>, 1);
  lua_setfield(lua, -2, "format");
}

}  // namespace sluice::lua
