// Activities, adapters and commands of an isolated plugin.
#include <fmt/format.h>

#include "base/shortage.hpp"
#include "flow/check_scope.hpp"
#include "isolation/batch_hooks.hpp"
#include "isolation/isolated_plugin.hpp"
#include "work/run.hpp"

namespace sluice::core {
namespace {

using wire::ChildCalls;
using wire::Far;

Values copy_values(sluice_values given) {
  Values values;
  for (const sluice_value* one : std::span(given.items, given.count)) {
    values.push_back({one->param, std::string(abi::view(one->suffix)), std::string(abi::view(one->text)), one->number,
                      one->from_header, static_cast<int>(one->line), one->is_computed});
  }
  return values;
}

/// A flow with a step that cannot be made counts as broken. So a check does not wait out a back-off, and tries again if
/// the process ends under it through no fault of its own.
template <class Call>
void visit_briefly(IsolatedPlugin& plugin, Call call) {
  const bool is_check = CheckScope::current() != nullptr;
  for (int tries_left = is_check ? 5 : 1; true;) {
    std::shared_ptr<Life> life;
    try {
      life = plugin.life(is_check);
      return call(Visit(life, Patience::brief));
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::unavailable || (life && !life->has_ended())) {
        throw;
      }
      if (--tries_left == 0 || !life) {
        plugin.note_missed();
        throw;
      }
    }
  }
}

/// For one thread if it is an adapter's. That of an activity is safe to use from any.
class FarInstance {
 public:
  FarInstance(const FarDeclaration& its_declaration, sluice_values values)
      : far(its_declaration), plugin(far.plugin), values_(copy_values(values)) {
    const CheckScope* const check = CheckScope::current();
    const auto in_force = plugin.engine().plan.config();
    plugin.admit(paths_among(values_, *far.declaration, check != nullptr ? check->config : *in_force));
    visit_briefly(plugin, [&](const Visit& visit) { make_in(visit); });
  }

  static FarInstance& of(void* instance) { return *static_cast<FarInstance*>(instance); }

  /// The plugin's side, which is made first if this life has not seen it.
  void* in(const Visit& visit) {
    const std::scoped_lock lock(mutex_);
    if (life_.lock() != visit.life()) {
      try {
        make_in(visit);
      } catch (const Error& error) {
        // It was made from these values before, so the input is not to blame.
        throw unavailable(error.what());
      }
    }
    return object_;
  }

  void* take_object() const { return object_; }

  void destroy_object() noexcept {
    if_possible([&] {
      if (auto life = std::exchange(life_, {}).lock(); life && !life->has_ended()) {
        wire::call<&ChildCalls::destroy_instance>(Visit(life, Patience::brief).line(), far.number, object_, source_id);
      }
    });
  }

  const FarDeclaration& far;
  IsolatedPlugin& plugin;
  sluice_guarantee guarantee = SLUICE_EXACTLY_ONCE;

  // For an adapter.
  sluice_source* source = nullptr;
  std::uint64_t source_id = 0;
  std::shared_ptr<Life> started_in;

 private:
  void make_in(const Visit& visit) {
    sluice_guarantee its_guarantee = guarantee;
    with_abi_values(values_, [&](sluice_values values) {
      wire::ask<&ChildCalls::create>(visit.line(), far.number, values, &object_, &its_guarantee);
    });
    if (!std::exchange(was_made_, true)) {
      guarantee = its_guarantee;
    }
    life_ = visit.life();
  }

  const Values values_;
  std::mutex mutex_;  // Guards all below.
  std::weak_ptr<Life> life_;
  void* object_ = nullptr;
  bool was_made_ = false;
};

/// A call may have failed only because a folder has been replaced or has come into being since its process began. It is
/// then made again in a process that has the right to that folder.
template <auto member, class... Arguments>
void call_on(FarInstance& instance, const Visit& visit, Arguments... arguments) {
  try {
    abi::call(Far<member>::call, std::ref(visit.line()), instance.far.number, instance.in(visit), arguments...);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::unavailable && !visit.life()->has_ended() && instance.plugin.renew_if_outdated()) {
      throw unavailable(error.what());
    }
    throw;
  }
}

sluice_status run_activity(void* handle, sluice_run* run, sluice_error* error) {
  return abi::guard(error, [&] {
    FarInstance& instance = FarInstance::of(handle);
    const Visit visit(instance.plugin.life(), Patience::while_heard);
    call_on<&sluice_activity::run>(instance, visit, run);
    visit.life()->has_worked = true;
  });
}

/// Its status may be one of a command's own.
sluice_status run_command(void* handle, sluice_call* call, sluice_error* error) {
  const auto run = [&] {
    FarInstance& instance = FarInstance::of(handle);
    const Visit visit(instance.plugin.life(true), Patience::endless);
    return Far<&sluice_command::run>::call(visit.line(), instance.far.number, instance.in(visit), call, error);
  };
  return wire::guarded<sluice_status>(run, error);
}

template <auto member>
bool has(const FarInstance& adapter) {
  return wire::is_present<member>(adapter.far.functions, wire::AdapterFunctions());
}

void start_in(FarInstance& adapter, const Visit& visit) {
  try {
    if (has<&sluice_adapter::start>(adapter)) {
      call_on<&sluice_adapter::start>(adapter, visit, adapter.source);
    }
  } catch (...) {
    // The ABI promises a new instance for the next attempt.
    adapter.destroy_object();
    throw;
  }
  adapter.started_in = visit.life();
}

sluice_status start_adapter(void* handle, sluice_source* source, sluice_error* error) {
  return abi::guard(error, [&] {
    FarInstance& adapter = FarInstance::of(handle);
    adapter.source = source;
    adapter.source_id = adapter.plugin.sources.add(*source);
    start_in(adapter, Visit(adapter.plugin.life(), Patience::while_heard));
  });
}

sluice_status poll_adapter(void* handle, bool due, sluice_error* error) {
  return abi::guard(error, [&] {
    FarInstance& adapter = FarInstance::of(handle);
    const bool has_ended = !adapter.started_in || adapter.started_in->has_ended();
    if (has_ended) {
      // What it has said of itself ended with its process.
      adapter.source->api->report(adapter.source, {}, {});
      abi::call(adapter.plugin.extension<sluice_source_facts_api>(SLUICE_SOURCE_FACTS).set, adapter.source,
                sluice_headers{});
    }
    const Visit visit(adapter.plugin.life(), Patience::while_heard);
    const bool is_new = adapter.started_in != visit.life();
    if (is_new) {
      start_in(adapter, visit);
    }
    if (has<&sluice_adapter::poll>(adapter)) {
      call_on<&sluice_adapter::poll>(adapter, visit, due || is_new);
    }
  });
}

sluice_status next_input(void* handle, sluice_run* run, bool* found, sluice_error* error) {
  return abi::guard(error, [&] {
    FarInstance& adapter = FarInstance::of(handle);
    // A pass cannot go on in another process, which has not seen its start.
    if (adapter.started_in != adapter.plugin.life_if_any()) {
      *found = false;
      return adapter.source->api->wake(adapter.source, 0, true);
    }
    call_on<&sluice_adapter::next>(adapter, Visit(adapter.started_in, Patience::while_heard), run, found);
    adapter.started_in->has_worked = adapter.started_in->has_worked || *found;
  });
}

/// Only the process that has offered an input can read or settle it. If the run itself has ended that process, it must
/// count as failed, or it would be run again for ever.
Visit visit_for_input(const FarInstance& adapter, const Run& run) {
  if (adapter.started_in->has_ended() && run.has_ended_a_process()) {
    throw failed(adapter.plugin.obituary(adapter.started_in->end()));
  }
  return {adapter.started_in, Patience::while_heard};
}

sluice_status read_input(void* handle, sluice_run* run, sluice_error* error) {
  return abi::guard(error, [&] {
    FarInstance& adapter = FarInstance::of(handle);
    call_on<&sluice_adapter::read>(adapter, visit_for_input(adapter, *static_cast<Run*>(run)), run);
  });
}

/// An adapter without `settle` needs its process at this point too, if it acknowledges the input in a hook.
sluice_status settle_input(void* handle, sluice_run* run, bool set_aside, sluice_error* error) {
  return abi::guard(error, [&] {
    FarInstance& adapter = FarInstance::of(handle);
    if (has<&sluice_adapter::settle>(adapter) || BatchHooks::are_waiting()) {
      const Visit visit = visit_for_input(adapter, *static_cast<Run*>(run));
      if (has<&sluice_adapter::settle>(adapter)) {
        call_on<&sluice_adapter::settle>(adapter, visit, run, set_aside);
      }
      BatchHooks::rely_on(*static_cast<Run*>(run));
    }
  });
}

sluice_kind gives_of(void* handle, sluice_kind given, sluice_kind input) {
  FarInstance& instance = FarInstance::of(handle);
  const sluice_kind declared = instance.far.declaration->raw.gives;
  sluice_kind kinds = declared != 0 ? declared : given;
  if_possible([&] {
    visit_briefly(instance.plugin, [&](const Visit& visit) {
      kinds = wire::call<&ChildCalls::gives_of>(visit.line(), instance.far.number, instance.in(visit), given, input);
    });
  });
  return kinds;
}

}  // namespace

sluice_declaration far_declaration(FarDeclaration& far, const sluice_declaration& given, bool has_gives_of) {
  sluice_declaration declaration = given;
  declaration.self = &far;
  declaration.create = [](void* self, sluice_values values, void** instance, sluice_error* error) {
    return abi::guard(error, [&] { *instance = new FarInstance(*static_cast<FarDeclaration*>(self), values); });
  };
  declaration.destroy = [](void* handle) {
    const std::unique_ptr<FarInstance> instance(&FarInstance::of(handle));
    instance->destroy_object();
    if (instance->source != nullptr) {
      instance->plugin.sources.remove(instance->source_id);
    }
  };
  declaration.guarantee_of = [](void* instance) { return FarInstance::of(instance).guarantee; };
  declaration.gives_of = has_gives_of ? gives_of : nullptr;
  far.declaration.emplace(&declaration);
  return declaration;
}

sluice_activity far_activity(const sluice_declaration& declaration) {
  return {sizeof(sluice_activity), &declaration, run_activity};
}

sluice_adapter far_adapter(const sluice_declaration& declaration, std::uint32_t flags, wire::Presence functions) {
  using wire::is_present;
  constexpr wire::AdapterFunctions list;
  static_cast<FarDeclaration*>(declaration.self)->functions = functions;
  return {.size = sizeof(sluice_adapter),
          .flags = flags,
          .declaration = &declaration,
          .start = start_adapter,
          .poll = poll_adapter,
          .next = is_present<&sluice_adapter::next>(functions, list) ? next_input : nullptr,
          .read = is_present<&sluice_adapter::read>(functions, list) ? read_input : nullptr,
          .settle = settle_input};
}

sluice_command far_command(const sluice_declaration& declaration) {
  return {sizeof(sluice_command), &declaration, run_command};
}

void* unwrap_instance(void* instance) {
  return std::unique_ptr<FarInstance>(&FarInstance::of(instance))->take_object();
}

sluice_metrics far_metrics(IsolatedPlugin& plugin) {
  return {sizeof(sluice_metrics), &plugin, [](void* self, sluice_metric_sink sink, sluice_error* error) {
            return abi::guard(error, [&] {
              if (auto life = static_cast<IsolatedPlugin*>(self)->life_if_any()) {
                wire::ask<&ChildCalls::collect_metrics>(Visit(std::move(life), Patience::brief).line(), sink);
              }
            });
          }};
}

}  // namespace sluice::core
