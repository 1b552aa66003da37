#include "runtime/run_values.hpp"

#include <sluice/services/format.hpp>

#include "runtime/decimal.hpp"
#include "runtime/json_values.hpp"
#include "runtime/origins.hpp"
#include "runtime/tables.hpp"
#include "runtime/values.hpp"

namespace sluice::lua {
namespace {

std::optional<sluice_header> find_header(const Run& run, std::string_view name) {
  sluice_header header;
  return run.handle()->api->find_header(run.handle(), abi::str(name), &header) ? std::optional(header) : std::nullopt;
}

int push_header(lua_State* lua, HeaderType type, std::string_view value) {
  if (type == HeaderType::boolean) {
    return push_boolean(lua, same_name(value, "true"));
  }
  const auto digits = type == HeaderType::string ? std::nullopt : decimal::from_text(value);
  return digits ? push_number(lua, *digits) : push(lua, value);
}

int get_header(lua_State* lua) {
  const auto header = find_header(*state_of(lua).now.run, text_at(lua, 2));
  return header ? push_header(lua, HeaderType{header->type}, abi::view(header->value)) : 0;
}

/// A broker carries a header of the type double in binary. So a decimal gets that type only if it survives as one.
HeaderType type_for_number(lua_State* lua, const std::string& digits, const std::optional<sluice_header>& before) {
  if (lua_isinteger(lua, 3) != 0) {
    const bool was_short = before && HeaderType{before->type} == HeaderType::int32;
    return was_short && to_number<std::int32_t>(digits) ? HeaderType::int32 : HeaderType::int64;
  }
  const auto near = to_number<double>(digits);
  return near && decimal::compare(decimal::from_double(*near), digits) == 0 ? HeaderType::real : HeaderType::string;
}

int set_header(lua_State* lua) {
  State& state = state_of(lua);
  if (!state.now.may_set_headers) {
    throw invalid("an expression cannot change a header; do that in a Map");
  }
  Run& run = *state.now.run;
  const std::string_view name = text_at(lua, 2);
  const auto before = find_header(run, name);
  const Type type = type_of(lua, 3);
  state.now.has_set_content_type |= same_name(name, ContentType::header);
  if (is_nothing(type)) {
    run.remove_header(name);
  } else if (type == Type::boolean) {
    run.set_header(name, lua_toboolean(lua, 3) != 0 ? "true" : "false", HeaderType::boolean);
  } else if (is_number(type)) {
    const std::string digits = number_at(lua, 3);
    state.budget.charge(name.size() + digits.size());
    run.set_header(name, digits, type_for_number(lua, digits, before));
  } else {
    const std::string_view text = text_at(lua, 3);
    state.budget.charge(name.size() + text.size());
    run.set_header(name, text);
  }
  return 0;
}

/// Each byte-order mark of UTF-16 and UTF-32 begins with one of these bytes, and no JSON in UTF-8 does.
bool has_wide_mark(std::string_view json) {
  return json.starts_with('\xFF') || json.starts_with('\xFE') || json.starts_with('\0');
}

}  // namespace

void push_body(lua_State* lua) {
  State& state = state_of(lua);
  Run& run = *state.now.run;
  if (run.kind() == Kind::event) {
    throw invalid(R"(the body has not been read yet; put <Read Format="json"/> or the like before this step)");
  }
  if (run.kind() == Kind::message && to_number(run.header("SegmentCount")).value_or(1) > 1) {
    throw invalid("the body is one segment of a file; put <Read/> before this step, which joins them");
  }
  // The text is held outside Lua while its values are made, and those take several times its size.
  const std::size_t limit = state.budget.most_bytes() / 4;
  if (run.body().size() > limit) {
    throw invalid("the body has " + std::to_string(run.body().size()) + " bytes, and a chunk can hold " +
                  std::to_string(limit) + "; take its records one by one, with ForEach");
  }
  // Each item of a ForEach has this very type, which needs no plugin. But a file of that type may have been saved in
  // UTF-16, as PowerShell does, and only the format can read that.
  const bool is_json = run.kind() != Kind::rows && run.header(ContentType::header) == json_type;
  if (const std::string json = is_json ? run.body().text(limit) : ""; is_json && !has_wide_mark(json)) {
    push_json(lua, json, "body");
  } else if (const auto format = Format::find(run)) {
    push_json(lua, format->decode(run, run.body(), limit), "body");
  } else {
    push(lua, run.body().text(limit));
  }
  lua_pushvalue(lua, -1);
  store(lua, Slot::body);
}

void push_all_headers(lua_State* lua) {
  luaL_checkstack(lua, 8, nullptr);
  push_record(lua);
  for (const Header& header : state_of(lua).now.run->headers()) {
    push(lua, header.name);
    push_header(lua, header.type, header.value);
    set_field(lua, -3);
  }
}

void open_headers(lua_State* lua) {
  push_userdata(lua, Type::header, 0);
  push_metatable(lua, "header", {{"__index", guarded<get_header>}, {"__newindex", guarded<set_header>}});
  lua_setmetatable(lua, -2);
  store(lua, Slot::header);
}

}  // namespace sluice::lua
