// Says where a value came from, as in body.lines[2].price.
//
// Values carry no path, which would slow every run. Instead the last few reads of a field are noted. When a value turns
// out to be wrong, the note that gave it is looked up, and the body is searched for that note's table.
#pragma once

#include "runtime/state.hpp"

namespace sluice::lua {

void note_read(lua_State* lua, int object, int key);

/// The path of that object's field.
std::string path_of(lua_State* lua, int object, int key);
/// ".price", "[2]" or `["unit price"]`.
std::string path_step(lua_State* lua, int key);

/// Such as `body.price is the text "ten", not a number`.
Error wrong_value(lua_State* lua, int index, std::string_view wanted);
Error missing_field(lua_State* lua, int object, int key);
/// For a nil that is known to come from a field, which was read some time ago.
Error missing_value(lua_State* lua);

/// "a list", `the text "ten"` and so on.
std::string describe(lua_State* lua, int index);
/// The start of a text, in quotes.
std::string excerpt(std::string_view text);

/// Lets go of the tables that the notes hold.
void forget_reads(lua_State* lua);

}  // namespace sluice::lua
