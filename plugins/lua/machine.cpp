#include "machine.hpp"

#include "library/library.hpp"
#include "library/offered_functions.hpp"
#include "runtime/fields.hpp"
#include "runtime/operators.hpp"
#include "runtime/origins.hpp"
#include "runtime/run_values.hpp"
#include "runtime/tables.hpp"
#include "runtime/values.hpp"

namespace sluice::lua {
namespace {

constexpr std::size_t most_idle_machines = 32;
constexpr std::size_t most_garbage = std::size_t{1} << 20U;
constexpr std::size_t most_idle_bytes = std::size_t{16} << 20U;

/// Lua begins a message with the chunk's name and the line, as in "line:12: ".
constexpr const char* chunk_name = "=line";

LineError error_from(std::string_view message, int line) {
  constexpr std::string_view start = "line:";
  if (const std::size_t end = message.find(": "); message.starts_with(start) && end != std::string_view::npos) {
    if (const auto named = to_number<int>(message.substr(start.size(), end - start.size()))) {
      return {invalid(std::string(message.substr(end + 2))), *named};
    }
  }
  return {invalid(std::string(message)), line};
}

int load(lua_State* lua, std::string_view code) {
  return luaL_loadbufferx(lua, code.data(), code.size(), chunk_name, "t");
}

/// All the work is done by `guarded`.
int tick(lua_State* /*lua*/) { return 0; }

/// The __index of a run's globals.
int find_global(lua_State* lua) {
  const std::string_view name = text_at(lua, 2);
  if (name == "body") {
    push_body(lua);
  } else if (name == "_G") {
    lua_pushvalue(lua, 1);
  } else {
    push(lua, Slot::library);
    lua_pushvalue(lua, 2);
    const int type = lua_rawget(lua, -2);
    if (type == LUA_TTABLE) {
      lua_newtable(lua);
      push(lua, Slot::overlays);
      lua_getfield(lua, -1, name.data());
      lua_setmetatable(lua, -3);
      lua_pop(lua, 1);
    } else if (type == LUA_TNIL && state_of(lua).now.chunk->calls_plugin(name)) {
      push_offered_functions(lua, name);
    }
  }
  lua_pushvalue(lua, 2);
  lua_pushvalue(lua, -2);
  lua_rawset(lua, 1);
  return 1;
}

/// Takes the library from the top of the stack.
void hide_library(lua_State* lua) {
  const int library = lua_gettop(lua);
  lua_newtable(lua);
  for (lua_pushnil(lua); lua_next(lua, library) != 0; lua_pop(lua, 1)) {
    if (lua_istable(lua, -1)) {
      push_metatable(lua, "table", {});
      lua_pushvalue(lua, -2);
      lua_setfield(lua, -2, "__index");
      lua_setfield(lua, library + 1, lua_tostring(lua, -3));
    }
  }
  store(lua, Slot::overlays);
  store(lua, Slot::library);
}

int open_state(lua_State* lua) {
  open_values(lua);
  open_headers(lua);
  lua_newtable(lua);
  store(lua, Slot::chunks);
  lua_newtable(lua);
  open_tables(lua);
  open_fields(lua);
  open_operators(lua);
  add_functions(lua, {{"tick", guarded<tick>}});
  store(lua, Slot::helpers);
  push_metatable(lua, "table", {{"__index", guarded<find_global>}});
  store(lua, Slot::globals_meta);
  push_library(lua);
  hide_library(lua);
  return 0;
}

/// The message handler. It runs where the error arose, while the stack can still tell the line.
int note_line(lua_State* lua) {
  lua_Debug frame{};
  int& line = state_of(lua).now.failed_line;
  line = 0;
  for (int level = 1; line <= 0 && lua_getstack(lua, level, &frame) != 0; ++level) {
    lua_getinfo(lua, "l", &frame);
    line = std::max(frame.currentline, 0);
  }
  return 1;
}

/// Its argument is the Job.
int run_job(lua_State* lua) {
  const Job& job = *static_cast<const Job*>(lua_touserdata(lua, 1));
  push(lua, Slot::chunks);
  if (lua_rawgeti(lua, 2, job.chunk.number()) == LUA_TNIL) {
    if (load(lua, job.chunk.translation().code) != LUA_OK) {
      return lua_error(lua);
    }
    push(lua, Slot::helpers);
    lua_call(lua, 1, 1);
    lua_pushvalue(lua, -1);
    lua_rawseti(lua, 2, job.chunk.number());
  }
  lua_createtable(lua, 0, 2);
  push(lua, Slot::globals_meta);
  lua_setmetatable(lua, -2);
  lua_call(lua, 1, 1);
  state_of(lua).budget.check();
  job.take_result(lua);
  return 0;
}

}  // namespace

Machine::Machine(Host& host) : state_{host}, lua_(lua_newstate(Budget::allocate, &state_.budget), lua_close) {
  lua_State* lua = lua_.get();
  if (lua != nullptr) {
    *static_cast<State**>(lua_getextraspace(lua)) = &state_;
    lua_pushcfunction(lua, guarded<open_state>);
  }
  if (lua == nullptr || lua_pcall(lua, 0, 0, 0) != LUA_OK) {
    throw unavailable("there is no memory for Lua");
  }
}

void Machine::check_syntax(std::string_view code) {
  lua_State* lua = lua_.get();
  const bool compiles = load(lua, code) == LUA_OK;
  const std::string message(compiles ? "" : view(lua, -1));
  lua_pop(lua, 1);
  if (!compiles) {
    // Each fault of the syntax has a line. Lua's parser gives none when it runs out of stack.
    const LineError error = error_from(message, 0);
    throw error.line() > 0 ? error : LineError(invalid("the chunk is nested too deeply, or has too long a sum"), 0);
  }
}

bool Machine::has_global(const std::string& name) {
  push(lua_.get(), Slot::library);
  const bool found = lua_getfield(lua_.get(), -1, name.c_str()) != LUA_TNIL;
  lua_settop(lua_.get(), 0);
  return found || name == "_G";
}

bool Machine::has_function(const std::string& global, const std::string& name) {
  lua_State* lua = lua_.get();
  push(lua, Slot::library);
  const bool found =
      lua_getfield(lua, -1, global.c_str()) == LUA_TTABLE && lua_getfield(lua, -1, name.c_str()) == LUA_TFUNCTION;
  lua_settop(lua, 0);
  return found || global == "_G";
}

void Machine::run(const Job& job) {
  lua_State* lua = lua_.get();
  state_.now = {.chunk = &job.chunk, .run = &job.run, .may_set_headers = job.may_set_headers};
  state_.budget.begin(job.limits, job.run);
  lua_pushcfunction(lua, note_line);
  lua_pushcfunction(lua, guarded<run_job>);
  lua_pushlightuserdata(lua, const_cast<Job*>(&job));
  std::optional<LineError> error;
  if (lua_pcall(lua, 1, 0, 1) != LUA_OK) {
    if (const auto reason = state_.budget.failure()) {
      error.emplace(*reason, state_.now.failed_line);
    } else if (lua_type(lua, -1) == LUA_TSTRING) {
      error = error_from(view(lua, -1), state_.now.failed_line);
    } else {
      error = error_from("the chunk raised an error that is no text", state_.now.failed_line);
    }
  }
  forget_run();
  if (error) {
    throw LineError(*error);
  }
}

void Machine::forget_run() {
  lua_State* lua = lua_.get();
  state_.budget.end();
  lua_settop(lua, 0);
  forget_reads(lua);
  for (const Slot slot : {Slot::body, Slot::next_table, Slot::next_keys}) {
    lua_pushnil(lua);
    store(lua, slot);
  }
  // Lua collects only while it allocates, so an idle machine would keep what a large body has left.
  if (state_.budget.bytes_in_use() > 2 * bytes_kept_ + most_garbage) {
    lua_gc(lua, LUA_GCCOLLECT);
    bytes_kept_ = state_.budget.bytes_in_use();
  }
}

bool Machine::is_worn() const { return bytes_kept_ > most_idle_bytes; }

Machines::Machines(Host& host) : host_(host) { idle_.reserve(most_idle_machines); }

std::unique_ptr<Machine, Machines::GiveBack> Machines::borrow() {
  std::unique_lock lock(mutex_);
  std::unique_ptr<Machine> machine;
  if (idle_.empty()) {
    lock.unlock();
    machine = std::make_unique<Machine>(host_);
  } else {
    machine = std::move(idle_.back());
    idle_.pop_back();
  }
  return {machine.release(), GiveBack{this}};
}

void Machines::GiveBack::operator()(Machine* machine) const {
  std::unique_ptr<Machine> owned(machine);
  const std::scoped_lock lock(machines->mutex_);
  if (!owned->is_worn() && machines->idle_.size() < most_idle_machines) {
    machines->idle_.push_back(std::move(owned));
  }
}

}  // namespace sluice::lua
