// The host's side of wire::HostCalls. An exception that leaves one of these ends the plugin's process.
#include <sluice/extensions/callers.h>
#include <sluice/extensions/guards.h>

#include "isolation/batch_hooks.hpp"
#include "isolation/isolated_plugin.hpp"
#include "work/run.hpp"

namespace sluice::core {
namespace {

using abi::guard;
using wire::ChildCalls;
using wire::Here;
using wire::Hook;
using wire::Maybe;

HostLine& line_of(Here here) { return *static_cast<HostLine*>(here.line); }
Belongings& belongings_of(Here here) { return line_of(here).life.belongings; }
Run& run_of(sluice_run* run) { return *static_cast<Run*>(run); }

template <class Table>
const Table& extension_of(Here here, std::string_view name) {
  return line_of(here).life.plugin.extension<Table>(name);
}

/// This note may hold a login. The host leaves it for each step that has guarded parameters, and it then stays.
bool is_guarded_note_its_own(const Run& run, const IsolatedPlugin& plugin) {
  const Step* const step = run.position.step;
  return step != nullptr && step->activity && step->activity.pin->plugin == plugin.name() &&
         std::ranges::any_of(step->activity->declaration.params,
                             [](const Parameter& param) { return param.has(SLUICE_PARAM_GUARDED); });
}

void note(Here here, sluice_run* run, sluice_str name, std::string* value) {
  if (abi::view(name) != SLUICE_GUARDED_NOTE || is_guarded_note_its_own(run_of(run), line_of(here).life.plugin)) {
    *value = abi::view(run->api->note(run, name));
  }
}

int regular_file(wire::Passed file) {
  struct stat status {};
  if (file.descriptor < 0) {
    throw system_error("take", "a file from the plugin's process", EMFILE);
  }
  if (::fstat(file.descriptor, &status) != 0 || !S_ISREG(status.st_mode)) {
    throw invalid("it is not a regular file");
  }
  return file.descriptor;
}

sluice_status join(Here here, sluice_run* run, sluice_str resource, void** transaction, sluice_error* error) {
  return guard(error, [&] {
    void* proxy = nullptr;
    abi::call(run->api->join, run, here.line->host(), resource, &proxy);
    const auto object = unwrap_transaction(proxy, line_of(here));
    if (!object) {
      run_of(run).transaction.batch().close();
      throw unavailable("the plugin has a new process, and what the last one has staged is gone");
    }
    *transaction = *object;
  });
}

/// A hook that is called once at most, when its batch has ended or before.
struct BatchHook {
  std::shared_ptr<BatchHooks> all;
  Hook hook;

  template <auto member, class... Arguments>
  sluice_status call(sluice_error* error, Arguments... arguments) const {
    return guard(error,
                 [&] { wire::ask<member>(Visit(all->life(), Patience::while_heard).line(), hook, arguments...); });
  }
};

/// The hook is the batch's from then on, and `decided` must delete it.
BatchHook* hand_to_batch(Here here, sluice_run* run, Hook hook, decltype(sluice_decision_hook::decided) decided) {
  if (hook.function == nullptr) {
    throw failed("the hook lacks its function");
  }
  auto kept = std::make_unique<BatchHook>(BatchHook{BatchHooks::share(line_of(here).life), hook});
  abi::call(extension_of<sluice_batches_api>(here, SLUICE_BATCHES).after_decision, run,
            sluice_decision_hook{kept.get(), decided});
  return kept.release();
}

sluice_status after_decision(Here here, sluice_run* run, Hook hook, sluice_error* error) {
  const auto decided = [](void* self, sluice_decision decision, sluice_error* its_error) {
    return std::unique_ptr<BatchHook>(static_cast<BatchHook*>(self))->call<&ChildCalls::decided>(its_error, decision);
  };
  return guard(error, [&] { hand_to_batch(here, run, hook, decided); });
}

sluice_status set_caller(Here here, sluice_run* run, sluice_str input_id, Hook hook, sluice_error* error) {
  const auto forget = [](void* self, sluice_decision, sluice_error*) -> sluice_status {
    delete static_cast<BatchHook*>(self);
    return SLUICE_OK;
  };
  const auto refuse = [](void* self, sluice_status status, sluice_str reason, sluice_error* its_error) {
    return static_cast<BatchHook*>(self)->call<&ChildCalls::refuse>(its_error, status, reason);
  };
  return guard(error, [&] {
    const sluice_caller caller{sizeof caller, input_id, hand_to_batch(here, run, hook, forget), refuse};
    abi::call(extension_of<sluice_callers_api>(here, SLUICE_CALLERS).set_caller, run, &caller);
  });
}

sluice_status read_settings(Here here, void** instance, sluice_error* error) {
  return guard(error, [&] {
    void* proxy = nullptr;
    abi::call(extension_of<sluice_settings_api>(here, SLUICE_SETTINGS).read, here.line->host(), &proxy);
    *instance = unwrap_instance(proxy);
  });
}

}  // namespace

const wire::HostCalls host_calls{
    .look_again = [](sluice_run* run) { return run; },
    .note = note,
    .failure =
        [](Here here, sluice_run* run, std::string* reason) {
          *reason = abi::view(extension_of<sluice_receipts_api>(here, SLUICE_RECEIPTS).failure(run));
        },
    .new_body = [](Here here, sluice_run* run, std::uint64_t number) { line_of(here).add_body(run_of(run), number); },
    .free_body = [](Here here, sluice_run* run,
                    std::uint64_t number) { line_of(here).remove_body(run_of(run), number); },
    .copy_to = [](const sluice_body* body, wire::Passed file,
                  sluice_error* error) { return guard(error, [&] { usable_body(body).copy_to(regular_file(file)); }); },
    .append_file =
        [](sluice_body* body, wire::Passed file, sluice_error* error) {
          return guard(error, [&] { static_cast<Body*>(body)->append_file(regular_file(file)); });
        },
    .join = join,
    .run_held =
        [](Here here, sluice_run* run, Maybe<const sluice_item*> item, sluice_error* error) {
          return extension_of<sluice_steps_api>(here, SLUICE_STEPS).run_held(run, item.pointer, error);
        },
    .blame_line =
        [](Here here, Maybe<sluice_run*> run, std::uint32_t line) {
          extension_of<sluice_steps_api>(here, SLUICE_STEPS).blame_line(run.pointer, line);
        },
    .would =
        [](Here here, sluice_run* run, sluice_str what, Maybe<const sluice_body*> content, sluice_error* error) {
          return extension_of<sluice_tracing_api>(here, SLUICE_TRACING).would(run, what, content.pointer, error);
        },
    .after_decision = after_decision,
    .set_caller = set_caller,
    .subscribe =
        [](Here here, sluice_str topics, sluice_str filter, Hook handler, std::uint64_t* id, sluice_error* error) {
          return guard(error, [&] { *id = belongings_of(here).subscribe(topics, filter, handler); });
        },
    .unsubscribe = [](Here here, std::uint64_t id) { belongings_of(here).unsubscribe(id); },
    .add_task =
        [](Here here, sluice_str name, std::int64_t interval, Hook run, std::uint64_t* id, sluice_error* error) {
          return guard(error, [&] { *id = belongings_of(here).add_task(name, interval, run); });
        },
    .remove_task = [](Here here, std::uint64_t id) { belongings_of(here).remove_task(id); },
    .acquire =
        [](Here here, sluice_str service, std::uint32_t* lease, wire::ServiceShape* shape, sluice_error* error) {
          return guard(error, [&] { *lease = belongings_of(here).acquire(service, *shape); });
        },
    .release = [](Here here, std::uint32_t lease) { belongings_of(here).release(lease); },
    .read_settings = read_settings,
};

}  // namespace sluice::core
