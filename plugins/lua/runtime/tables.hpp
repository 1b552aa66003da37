// Tables whose keys keep their order, and that know whether they are a list or a record when they are empty.
//
// A record holds, under a key that no chunk can name, a table that gives each of its names a rank. `pairs` and `next`
// are ours, and skip that key.
#pragma once

#include <vector>

#include "runtime/state.hpp"

namespace sluice::lua {

struct Keys {
  std::vector<lua_Integer> integers{};    ///< Ascending.
  std::vector<std::string_view> names{};  ///< By rank. Those that have none come last, in the order of their bytes.
  std::size_t others = 0;
};

/// The views last as long as the table has those keys.
Keys keys_of(lua_State* lua, int table);

void push_list(lua_State* lua);
void push_record(lua_State* lua);
/// Pushes the table of ranks, which is made if there is none.
void push_ranks(lua_State* lua, int table);
/// Pops a key and a value, and sets that field. A new name comes after the others.
void set_field(lua_State* lua, int table);

/// Whether it was made as a record, or has had a name among its keys.
bool is_record(lua_State* lua, int table);
bool was_made_as_list(lua_State* lua, int table);
/// Whether its metatable is one of this file's.
bool has_our_metatable(lua_State* lua, int table);

/// The length of a list. Invalid for any other value, as for a record from the input, which would pass for empty.
lua_Integer length_of_list(lua_State* lua, int index);

/// Replaces a decimal or a date by a value that is the same key whenever it is equal.
void make_key(lua_State* lua, int index);

/// Pushes a list of all keys in their order.
void push_keys(lua_State* lua, int table);

/// Adds the translator's `table`, `order`, `key` and `len` to the table on top of the stack.
void open_tables(lua_State* lua);

}  // namespace sluice::lua
