// `table`, `list` and `record`.
#include <list>
#include <numeric>

#include "library/library.hpp"
#include "runtime/operators.hpp"
#include "runtime/origins.hpp"
#include "runtime/run_values.hpp"
#include "runtime/tables.hpp"
#include "runtime/values.hpp"

namespace sluice::lua {
namespace {

int join(lua_State* lua) {
  lua_settop(lua, 4);
  const lua_Integer last = integer_at(lua, 4, length_of_list(lua, 1));
  const std::string_view separator = text_at(lua, 2, "");
  luaL_Buffer text;
  luaL_buffinit(lua, &text);
  for (lua_Integer place = integer_at(lua, 3, 1); place <= last; ++place) {
    state_of(lua).budget.check();
    lua_geti(lua, 1, place);
    text_at(lua, -1);
    luaL_addvalue(&text);
    if (place == last) {
      break;
    }
    luaL_addlstring(&text, separator.data(), separator.size());
  }
  luaL_pushresult(&text);
  return 1;
}

/// Its upvalue is Lua's own, whose loop could not be ended.
int move_items(lua_State* lua) {
  constexpr lua_Integer most = lua_Integer{1} << 26U;
  lua_Integer span = 0;
  luaL_argcheck(lua, !__builtin_sub_overflow(integer_at(lua, 3), integer_at(lua, 2), &span) && span < most, 3,
                "too many elements to move");
  lua_pushvalue(lua, lua_upvalueindex(1));
  lua_insert(lua, 1);
  lua_call(lua, lua_gettop(lua) - 1, 1);
  return 1;
}

/// Its upvalue holds an Order.
int comes_before(lua_State* lua) {
  return push_boolean(lua, (*static_cast<Order*>(lua_touserdata(lua, lua_upvalueindex(1))))(lua, 1, 2));
}

/// Its upvalue is Lua's own, which would compare with Lua's own <.
int sort_in_place(lua_State* lua) {
  lua_settop(lua, 2);
  if (lua_isnil(lua, 2)) {
    length_of_list(lua, 1);
    const Order order = order_for(lua, 1);
    *static_cast<Order*>(lua_newuserdatauv(lua, sizeof order, 0)) = order;
    lua_pushcclosure(lua, guarded<comes_before>, 1);
    lua_replace(lua, 2);
  }
  lua_pushvalue(lua, lua_upvalueindex(1));
  lua_insert(lua, 1);
  lua_call(lua, 2, 0);
  return 0;
}

/// Replaces the item on top of the stack by what the second argument picks from it: a function's result, the field
/// of that name, or without an argument the item itself.
void pick(lua_State* lua) {
  const int item = lua_gettop(lua);
  if (lua_isfunction(lua, 2)) {
    lua_pushvalue(lua, 2);
    lua_insert(lua, item);
    lua_call(lua, 1, 1);
  } else if (!lua_isnil(lua, 2)) {
    if (!lua_istable(lua, item)) {
      throw wrong_value(lua, item, "a record");
    }
    note_read(lua, item, 2);
    lua_pushvalue(lua, 2);
    lua_gettable(lua, item);
    lua_replace(lua, item);
  }
}

/// Calls `visit()` with each item of the first argument at 4, and what is picked from it at 5, until that returns
/// false. The result is at 3, where `begin` pushes it.
template <class Visit>
int each_item(lua_State* lua, void (*begin)(lua_State*), Visit visit) {
  lua_settop(lua, 2);
  const lua_Integer length = length_of_list(lua, 1);
  begin(lua);
  bool goes_on = true;
  for (lua_Integer place = 1; goes_on && place <= length; ++place) {
    state_of(lua).budget.check();
    lua_geti(lua, 1, place);
    lua_pushvalue(lua, 4);
    pick(lua);
    goes_on = visit();
    lua_settop(lua, 3);
  }
  return 1;
}

void need_picked(lua_State* lua) {
  if (lua_isnil(lua, 5)) {
    throw lua_isfunction(lua, 2) ? wrong_value(lua, 5, "a value for each item") : missing_field(lua, 4, 2);
  }
}

void append(lua_State* lua, int list, int value) {
  lua_pushvalue(lua, value);
  lua_rawseti(lua, list, static_cast<lua_Integer>(lua_rawlen(lua, list)) + 1);
}

int map(lua_State* lua) {
  return each_item(lua, push_list, [&] {
    need_picked(lua);
    append(lua, 3, 5);
    return true;
  });
}

int filter(lua_State* lua) {
  return each_item(lua, push_list, [&] {
    if (holds(lua, 5)) {
      append(lua, 3, 4);
    }
    return true;
  });
}

int find_item(lua_State* lua) {
  return each_item(lua, lua_pushnil, [&] {
    if (holds(lua, 5)) {
      lua_copy(lua, 4, 3);
    }
    return lua_isnil(lua, 3);
  });
}

int sum(lua_State* lua) {
  const auto push_zero = [](lua_State* state) { lua_pushinteger(state, 0); };
  return each_item(lua, push_zero, [&] {
    need_picked(lua);
    lua_pushvalue(lua, 3);
    add_top_two(lua);
    lua_replace(lua, 3);
    return true;
  });
}

int group(lua_State* lua) {
  return each_item(lua, push_record, [&] {
    need_picked(lua);
    make_key(lua, 5);
    text_at(lua, 5);
    lua_pushvalue(lua, 5);
    if (lua_rawget(lua, 3) == LUA_TNIL) {
      push_list(lua);
      lua_copy(lua, 7, 6);
      lua_pushvalue(lua, 5);
      lua_insert(lua, 7);
      set_field(lua, 3);
    }
    append(lua, 6, 4);
    return true;
  });
}

int unique(lua_State* lua) {
  group(lua);
  push_list(lua);
  for (const std::string_view name : keys_of(lua, 3).names) {
    push(lua, name);
    lua_rawget(lua, 3);
    lua_rawgeti(lua, 5, 1);
    append(lua, 4, 6);
    lua_settop(lua, 4);
  }
  return 1;
}

/// Unlike table.sort, it gives a new list, and items that are equal keep their order.
int sorted(lua_State* lua) {
  map(lua);
  const Order order = order_for(lua, 3);
  // A chunk's own __lt may contradict itself. Sorting a linked list is safe even then.
  std::list<lua_Integer> places(lua_rawlen(lua, 3));
  std::iota(places.begin(), places.end(), 1);
  places.sort([&](lua_Integer one, lua_Integer other) {
    state_of(lua).budget.check();
    lua_settop(lua, 3);
    lua_rawgeti(lua, 3, one);
    lua_rawgeti(lua, 3, other);
    return order(lua, 4, 5);
  });
  push_list(lua);
  lua_Integer count = 0;
  for (const lua_Integer place : places) {
    lua_geti(lua, 1, place);
    lua_rawseti(lua, -2, ++count);
  }
  return 1;
}

int has_item(lua_State* lua) {
  lua_settop(lua, 2);
  const lua_Integer length = length_of_list(lua, 1);
  bool found = false;
  for (lua_Integer place = 1; !found && place <= length; ++place) {
    state_of(lua).budget.check();
    lua_geti(lua, 1, place);
    found = are_equal(lua, 2, 3);
    lua_pop(lua, 1);
  }
  return push_boolean(lua, found);
}

/// For XML, in which an element that may repeat can be absent, single or a list.
int as_list(lua_State* lua) {
  lua_settop(lua, 1);
  if (!lua_istable(lua, 1) || is_record(lua, 1)) {
    push_list(lua);
    if (!is_nothing(type_of(lua, 1))) {
      append(lua, 2, 1);
    }
  }
  return 1;
}

void need_record(lua_State* lua, int index) {
  if (type_of(lua, index) == Type::header) {
    push_all_headers(lua);
    lua_replace(lua, index);
  } else if (!lua_istable(lua, index) || was_made_as_list(lua, index)) {
    throw wrong_value(lua, index, "a record");
  }
}

int merge(lua_State* lua) {
  const int count = lua_gettop(lua);
  push_record(lua);
  for (int index = 1; index <= count; ++index) {
    state_of(lua).budget.check();
    need_record(lua, index);
    const Keys keys = keys_of(lua, index);
    if (!keys.integers.empty() || keys.others > 0) {
      throw wrong_value(lua, index, "a record whose keys are texts");
    }
    for (const std::string_view name : keys.names) {
      push(lua, name);
      lua_pushvalue(lua, -1);
      lua_rawget(lua, index);
      set_field(lua, count + 1);
    }
  }
  return 1;
}

int keys(lua_State* lua) {
  need_record(lua, 1);
  push_keys(lua, 1);
  return 1;
}

int has(lua_State* lua) {
  lua_settop(lua, 2);
  if (type_of(lua, 1) != Type::header) {
    need_record(lua, 1);
  }
  return push_boolean(lua, lua_gettable(lua, 1) != LUA_TNIL);
}

int get_by_path(lua_State* lua) {
  const int count = lua_gettop(lua);
  lua_pushvalue(lua, 1);
  for (int index = 2; index <= count && !is_nothing(type_of(lua, -1)); ++index) {
    if (!lua_istable(lua, -1)) {
      throw wrong_value(lua, -1, "a record or a list");
    }
    make_key(lua, index);
    note_read(lua, count + 1, index);
    lua_pushvalue(lua, index);
    lua_gettable(lua, -2);
    lua_remove(lua, -2);
  }
  return 1;
}

void wrap(lua_State* lua, const char* name, lua_CFunction wrapper) {
  lua_getfield(lua, -1, name);
  lua_pushcclosure(lua, wrapper, 1);
  lua_setfield(lua, -2, name);
}

}  // namespace

void add_table(lua_State* lua) {
  add_stock(lua, luaopen_table,
            {{"insert", "l."}, {"move", ".iii."}, {"pack"}, {"remove", "li"}, {"sort", "l."}, {"unpack", "li"}});
  wrap(lua, "move", guarded<move_items>);
  wrap(lua, "sort", guarded<sort_in_place>);
  add_functions(lua, {{"concat", guarded<join>}});
}

void add_list(lua_State* lua) {
  add_functions(lua, {{"contains", guarded<has_item>},
                      {"filter", guarded<filter>},
                      {"find", guarded<find_item>},
                      {"group", guarded<group>},
                      {"map", guarded<map>},
                      {"of", guarded<as_list>},
                      {"sort", guarded<sorted>},
                      {"sum", guarded<sum>},
                      {"unique", guarded<unique>}});
}

void add_record(lua_State* lua) {
  add_functions(lua, {{"get", guarded<get_by_path>},
                      {"has", guarded<has>},
                      {"keys", guarded<keys>},
                      {"merge", guarded<merge>},
                      {"new", guarded<merge>}});
}

}  // namespace sluice::lua
