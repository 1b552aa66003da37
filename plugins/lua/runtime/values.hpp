// The kinds of value that a chunk has, and the conversions between them. Each throws an invalid Error that names the
// field from which a wrong value came.
#pragma once

#include "runtime/state.hpp"

namespace sluice::lua {

/// Each of our userdata begins with one of these.
enum class Type : std::uint8_t { nil, null, boolean, integer, real, decimal, text, table, date, header, other };

Type type_of(lua_State* lua, int index);

inline bool is_number(Type type) { return type == Type::integer || type == Type::real || type == Type::decimal; }
inline bool is_nothing(Type type) { return type == Type::nil || type == Type::null; }

/// Pushes a userdata of that type without a metatable, and gives the `size` bytes behind its first.
char* push_userdata(lua_State* lua, Type type, std::size_t size);
std::string_view bytes_of_userdata(lua_State* lua, int index);

/// Pushes a number that is written as in JSON: an integer if it is written as one and fits, and else a decimal.
int push_number(lua_State* lua, std::string_view digits);

/// The digits of a number, or of a text that spells one.
std::optional<std::string> find_number(lua_State* lua, int index);
std::string number_at(lua_State* lua, int index);
lua_Integer integer_at(lua_State* lua, int index);
lua_Integer integer_at(lua_State* lua, int index, lua_Integer otherwise);
double double_at(lua_State* lua, int index);

/// A text, number or date as text. The value on the stack is replaced by that, and the view lasts as long.
std::string_view text_at(lua_State* lua, int index);
std::string_view text_at(lua_State* lua, int index, std::string_view otherwise);

/// Whether the value counts as true. Null does not.
bool holds(lua_State* lua, int index);

/// For Lua's own functions and loops: replaces a decimal by an integer if it is whole, and else by a float.
void make_plain(lua_State* lua, int index);

/// Pushes the value's metamethod, if it is a table that has one from the chunk.
bool push_metamethod(lua_State* lua, int index, const char* name);

/// Makes null, and what decimals need.
void open_values(lua_State* lua);

}  // namespace sluice::lua
