// The language of {{...}} and of tests.
#include <sluice/services/expressions.h>

#include "components.hpp"
#include "machine.hpp"
#include "runtime/json_values.hpp"
#include "runtime/origins.hpp"
#include "runtime/values.hpp"

namespace sluice::lua {
namespace {

class CompiledExpression {
 public:
  CompiledExpression(Host& host, std::string_view text)
      : host_(host),
        machines_(host.shared<Machines>()),
        value_(host, {text, Form::value}),
        needed_(host, {text, Form::needed_value}) {}

  void write_text(sluice_run* run, sluice_sink result) const {
    evaluate(needed_, run, [&](lua_State* lua) {
      abi::write(result, lua_isboolean(lua, -1) ? luaL_tolstring(lua, -1, nullptr) : text_at(lua, -1));
    });
  }

  void write_json(sluice_run* run, sluice_sink result) const {
    evaluate(value_, run, [&](lua_State* lua) {
      if (!lua_isnil(lua, -1)) {
        abi::write(result, json_at(lua, -1, "the value"));
      }
    });
  }

  bool test(sluice_run* run) const {
    bool result = false;
    evaluate(value_, run, [&](lua_State* lua) { result = holds(lua, -1); });
    return result;
  }

 private:
  void evaluate(const Chunk& chunk, sluice_run* handle, std::function<void(lua_State*)> take_result) const {
    Run run(handle, host_);
    machines_.borrow()->run({.chunk = chunk, .run = run, .take_result = std::move(take_result)});
  }

  Host& host_;
  Machines& machines_;
  Chunk value_;
  Chunk needed_;
};

const CompiledExpression& compiled(void* expression) { return *static_cast<const CompiledExpression*>(expression); }

sluice_status compile(void* self, sluice_str text, void** expression, sluice_error* error) {
  return abi::guard(error, [&] { *expression = new CompiledExpression(*static_cast<Host*>(self), abi::view(text)); });
}

void destroy(void* expression) { delete &compiled(expression); }

sluice_status text(void* expression, sluice_run* run, sluice_sink result, sluice_error* error) {
  return abi::guard(error, [&] { compiled(expression).write_text(run, result); });
}

sluice_status json(void* expression, sluice_run* run, sluice_sink result, sluice_error* error) {
  return abi::guard(error, [&] { compiled(expression).write_json(run, result); });
}

sluice_status test(void* expression, sluice_run* run, bool* result, sluice_error* error) {
  return abi::guard(error, [&] { *result = compiled(expression).test(run); });
}

}  // namespace

void provide_expressions(Plugin& plugin) {
  plugin.provide(SLUICE_EXPRESSIONS,
                 sluice_expressions{sizeof(sluice_expressions), &plugin.host(), compile, destroy, text, json, test});
}

}  // namespace sluice::lua
