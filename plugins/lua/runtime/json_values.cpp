#include "runtime/json_values.hpp"

#include <algorithm>
#include <sluice/payload/json.hpp>
#include <vector>

#include "runtime/origins.hpp"
#include "runtime/run_values.hpp"
#include "runtime/tables.hpp"
#include "runtime/values.hpp"

namespace sluice::lua {
namespace {

/// Builds values on the stack. An open list has one place there. An open record has three: itself, its ranks, and the
/// key whose value is being read.
class Builder final : public payload::JsonHandler {
 public:
  Builder(lua_State* lua, std::string_view name) : lua_(lua), name_(name) {}

  void null() override {
    push(lua_, Slot::null);
    place_value();
  }

  void boolean(bool value) override {
    push_boolean(lua_, value);
    place_value();
  }

  void number(std::string_view digits) override {
    push_number(lua_, digits);
    place_value();
  }

  void string(std::string_view text) override {
    push(lua_, text);
    place_value();
  }

  void begin_object() override {
    luaL_checkstack(lua_, 8, nullptr);
    push_record(lua_);
    open_.push_back({.index = lua_gettop(lua_), .is_record = true});
    push_ranks(lua_, -1);
  }

  void key(std::string_view name) override {
    Open& record = open_.back();
    push(lua_, name);
    lua_pushvalue(lua_, -1);
    if (lua_rawget(lua_, record.index) != LUA_TNIL) {
      throw invalid(path() + " is given twice");
    }
    lua_copy(lua_, -2, -1);
    lua_pushinteger(lua_, ++record.count);
    lua_rawset(lua_, record.index + 1);
  }

  void end_object() override {
    lua_pop(lua_, 1);
    end_list();
  }

  void begin_list() override {
    luaL_checkstack(lua_, 8, nullptr);
    push_list(lua_);
    open_.push_back({.index = lua_gettop(lua_)});
  }

  void end_list() override {
    open_.pop_back();
    place_value();
  }

 private:
  struct Open {
    int index = 0;
    bool is_record = false;
    lua_Integer count = 0;
  };

  void place_value() {
    if (open_.empty()) {
      return;
    }
    if (Open& parent = open_.back(); parent.is_record) {
      lua_rawset(lua_, parent.index);
    } else {
      lua_rawseti(lua_, parent.index, ++parent.count);
    }
  }

  std::string path() const {
    std::string whole(name_);
    for (const Open& open : open_) {
      whole += open.is_record ? path_step(lua_, open.index + 2) : '[' + std::to_string(open.count + 1) + ']';
    }
    return whole;
  }

  lua_State* lua_;
  std::string_view name_;
  std::vector<Open> open_;
};

/// Writes the value on top of the stack. Each open table has the key of its current field above it there.
class Encoder {
 public:
  Encoder(lua_State* lua, std::string_view name) : lua_(lua), name_(name) {}

  void write() {
    // Tables that share their parts can stand for far more text than they take memory.
    state_of(lua_).budget.check_room_for(json_.text().size());
    switch (type_of(lua_, -1)) {
      case Type::nil:
      case Type::null:
        return json_.null();
      case Type::boolean:
        return json_.boolean(lua_toboolean(lua_, -1) != 0);
      case Type::text:
      case Type::date:
        return json_.string(utf8(text_at(lua_, -1)));
      case Type::header:
        lua_pop(lua_, 1);
        push_all_headers(lua_);
        return write_table();
      case Type::table:
        return write_table();
      default:
        if (const auto digits = find_number(lua_, -1)) {
          return json_.raw(*digits);
        }
        throw fault("is " + describe(lua_, -1) + ", which JSON cannot hold");
    }
  }

  std::string take() { return json_.take(); }

 private:
  std::string_view utf8(std::string_view text) const {
    if (!payload::is_utf8(text)) {
      throw fault("is not UTF-8; was a text cut within a character? Bytes go into JSON with base64.encode");
    }
    return text;
  }

  void write_table() {
    const int table = lua_gettop(lua_);
    if (std::ranges::any_of(open_, [&](int outer) { return lua_rawequal(lua_, outer, table) != 0; })) {
      throw fault("is a table that holds itself");
    }
    if (open_.size() == payload::deepest_json) {
      throw invalid(std::string(name_) + " is nested more than " + std::to_string(payload::deepest_json) + " deep");
    }
    const Keys keys = keys_of(lua_, table);
    if (keys.others > 0) {
      throw fault("has a key that is neither a text nor a number");
    }
    if (keys.integers.empty() && (!keys.names.empty() || is_record(lua_, table))) {
      json_.begin_object();
      for (const std::string_view name : keys.names) {
        json_.key(utf8(name));
        push(lua_, name);
        write_field(table);
      }
      return json_.end_object();
    }
    check_list(keys);
    json_.begin_list();
    for (const lua_Integer place : keys.integers) {
      lua_pushinteger(lua_, place);
      write_field(table);
    }
    json_.end_list();
  }

  void check_list(const Keys& keys) const {
    if (!keys.names.empty()) {
      throw fault("has both the items of a list and fields such as " + excerpt(keys.names.front()));
    }
    if (!keys.integers.empty() && (keys.integers.front() != 1 || keys.integers.back() != std::ssize(keys.integers))) {
      throw fault("is a list with gaps; use null for an empty place, or tostring for the keys of a record");
    }
  }

  void write_field(int table) {
    open_.push_back(table);
    lua_pushvalue(lua_, -1);
    lua_rawget(lua_, table);
    write();
    lua_settop(lua_, table);
    open_.pop_back();
  }

  Error fault(const std::string& what) const {
    std::string path(name_);
    for (const int table : open_) {
      path += path_step(lua_, table + 1);
    }
    return invalid(path + ' ' + what);
  }

  lua_State* lua_;
  std::string_view name_;
  payload::JsonWriter json_;
  std::vector<int> open_;
};

}  // namespace

void push_json(lua_State* lua, std::string_view json, std::string_view name) {
  Builder builder(lua, name);
  payload::read_json(json, builder);
}

std::string json_at(lua_State* lua, int index, std::string_view name) {
  Encoder encoder(lua, name);
  lua_pushvalue(lua, index);
  encoder.write();
  lua_pop(lua, 1);
  return encoder.take();
}

}  // namespace sluice::lua
