#include "child/guest.hpp"

#include <sluice/extensions/callers.h>

#include "wire/services.hpp"

namespace sluice::child {
namespace {

using core::copy_sized;
using wire::Here;
using wire::Hook;
using wire::Registration;

template <class Function>
Function function_of(Hook hook) {
  return reinterpret_cast<Function>(hook.function);
}

/// The host could not tell, since it puts functions of its own into the tables.
template <class Table>
Table checked_table(const Table* given) {
  const Table table = copy_sized(given);
  bool has_function = true;
  if constexpr (requires { table.run; }) {
    has_function = table.run != nullptr;
  } else {
    has_function = wire::presence_in(table, wire::AdapterFunctions()) != 0;
  }
  if (table.declaration == nullptr || !has_function) {
    throw invalid("an activity, adapter or command lacks its declaration or its function");
  }
  return table;
}

}  // namespace

Guest& Guest::the_one() {
  // It is never destroyed, since the plugin's threads may still be at work when one of them calls `exit`.
  static auto* const guest = new Guest;
  return *guest;
}

const void* Guest::find_table(std::uint16_t sort, std::uint32_t number) const {
  switch (sort) {
    case wire::table_sort<wire::ChildCalls>:
      return &calls;
    case wire::table_sort<sluice_activity>:
      return &declared_.at(number).activity;
    case wire::table_sort<sluice_adapter>:
      return &declared_.at(number).adapter;
    case wire::table_sort<sluice_command>:
      return &declared_.at(number).command;
    case wire::table_sort<sluice_resource>:
      return &resources_.at(number);
    default:
      return services_.at(number).table;
  }
}

const void* Guest::own_service(std::string_view name) const {
  const auto found = std::ranges::find_if(services_, [&](const Service& one) { return same_name(one.name, name); });
  return found != services_.end() ? found->table : nullptr;
}

FarSource& Guest::add_source(FarSource source) {
  const std::scoped_lock lock(mutex_);
  return sources_.emplace(source.id, std::move(source)).first->second;
}

Guest::Declared& Guest::add_declared(const sluice_declaration* declaration) {
  const sluice_declaration copy = copy_sized(declaration);
  if (copy.create == nullptr || copy.destroy == nullptr) {
    throw invalid("the declaration " + in_quotes(abi::view(copy.name)) + " needs a name, `create` and `destroy`");
  }
  return declared_.emplace_back(Declared{copy});
}

void Guest::require_declaring() const {
  if (declaring_ == nullptr) {
    throw invalid("a plugin can declare this only while it is being loaded");
  }
}

void Guest::add_settings(const sluice_declaration* settings) {
  require_declaring();
  if (settings != nullptr) {
    add_declared(settings);
  }
  tell<&Registration::add_settings>(Here(), wire::Maybe<const sluice_declaration*>{settings});
}

void Guest::declare(wire::Line& line, bool is_first) {
  declaring_ = &line;
  is_first_ = is_first;
  sluice_registrar registrar{&registrar_api};
  abi::call(entry_.declare, &host_, &registrar, &self_);
  declaring_ = nullptr;
}

void Guest::destroy_instance(std::uint32_t declaration, void* instance, std::uint64_t source) {
  declared_.at(declaration).declaration.destroy(instance);
  const std::scoped_lock lock(mutex_);
  sources_.erase(source);
}

void Guest::collect_metrics(sluice_metric_sink sink) const {
  const void* given = entry_.extension != nullptr ? entry_.extension(self_, abi::str(SLUICE_METRICS)) : nullptr;
  if (given == nullptr) {
    return;
  }
  const sluice_metrics table = copy_sized(static_cast<const sluice_metrics*>(given));
  if (table.collect == nullptr) {
    throw invalid("its table lacks `collect`");
  }
  abi::call(table.collect, table.self, sink);
}

const sluice_registrar_api Guest::registrar_api{
    .size = sizeof(sluice_registrar_api),
    .add_activity =
        [](sluice_registrar*, const sluice_activity* given, sluice_error* error) {
          return abi::guard(error, [&] {
            const sluice_activity table = checked_table(given);
            Declared& added = the_one().add_declared(table.declaration);
            added.activity = table;
            the_one().tell<&Registration::add_activity>(Here(), table.declaration,
                                                        added.declaration.gives_of != nullptr);
          });
        },
    .add_adapter =
        [](sluice_registrar*, const sluice_adapter* given, sluice_error* error) {
          return abi::guard(error, [&] {
            const sluice_adapter table = checked_table(given);
            the_one().add_declared(table.declaration).adapter = table;
            the_one().tell<&Registration::add_adapter>(Here(), table.declaration, table.flags,
                                                       wire::presence_in(table, wire::AdapterFunctions()));
          });
        },
    .add_resource =
        [](sluice_registrar*, const sluice_resource* given, sluice_error* error) {
          return abi::guard(error, [&] {
            const sluice_resource& table = the_one().resources_.emplace_back(copy_sized(given));
            the_one().tell<&Registration::add_resource>(Here(), table.name, table.format, table.oldest_format,
                                                        wire::presence_in(table, wire::ResourceFunctions()));
          });
        },
    .add_command =
        [](sluice_registrar*, const sluice_command* given, sluice_error* error) {
          return abi::guard(error, [&] {
            const sluice_command table = checked_table(given);
            the_one().add_declared(table.declaration).command = table;
            the_one().tell<&Registration::add_command>(Here(), table.declaration);
          });
        },
    .add_service =
        [](sluice_registrar*, sluice_str name, const void* table, sluice_error* error) {
          return abi::guard(error, [&] {
            the_one().services_.push_back({std::string(abi::view(name)), table});
            the_one().tell<&Registration::add_service>(Here(), name, wire::shape_of_service(abi::view(name), table));
          });
        },
    .need_service =
        [](sluice_registrar*, sluice_str name, sluice_error* error) {
          return abi::guard(error, [&] { the_one().tell<&Registration::need_service>(Here(), name); });
        },
};

const wire::ChildCalls Guest::calls{
    .identify =
        [](std::string* name, std::string* version, sluice_error* error) {
          return abi::guard(error, [&] {
            const sluice_plugin& entry = the_one().entry_ = the_one().loader_();
            *name = abi::view(entry.name);
            *version = abi::view(entry.version);
          });
        },
    .declare =
        [](Here here, bool is_first, std::string* spelling, sluice_error* error) {
          return abi::guard(error, [&] {
            the_one().declare(*here.line, is_first);
            *spelling = std::move(the_one().spelling_);
          });
        },
    .start =
        [](sluice_error* error) {
          const Guest& guest = the_one();
          return guest.entry_.start != nullptr ? guest.entry_.start(guest.self_, error) : sluice_status{SLUICE_OK};
        },
    .destroy =
        [] {
          if (const Guest& guest = the_one(); guest.entry_.destroy != nullptr) {
            guest.entry_.destroy(guest.self_);
          }
        },
    .create =
        [](std::uint32_t number, sluice_values values, void** instance, sluice_guarantee* guarantee,
           sluice_error* error) {
          return abi::guard(error, [&] {
            const sluice_declaration& declared = the_one().declared_.at(number).declaration;
            abi::call(declared.create, declared.self, values, instance);
            *guarantee = declared.guarantee_of != nullptr ? declared.guarantee_of(*instance) : declared.guarantee;
          });
        },
    .destroy_instance = [](std::uint32_t number, void* instance,
                           std::uint64_t source) { the_one().destroy_instance(number, instance, source); },
    .gives_of =
        [](std::uint32_t number, void* instance, sluice_kind given, sluice_kind input) {
          return the_one().declared_.at(number).declaration.gives_of(instance, given, input);
        },
    .collect_metrics = [](sluice_metric_sink sink,
                          sluice_error* error) { return abi::guard(error, [&] { the_one().collect_metrics(sink); }); },
    .handle_event =
        [](Hook hook, sluice_str topic, sluice_headers properties, sluice_error* error) {
          return function_of<decltype(sluice_event_handler::handle)>(hook)(hook.self, topic, properties, error);
        },
    .run_task = [](Hook hook,
                   sluice_error* error) { return function_of<decltype(sluice_task::run)>(hook)(hook.self, error); },
    .decided =
        [](Hook hook, sluice_decision decision, sluice_error* error) {
          return function_of<decltype(sluice_decision_hook::decided)>(hook)(hook.self, decision, error);
        },
    .refuse =
        [](Hook hook, sluice_status status, sluice_str reason, sluice_error* error) {
          return function_of<decltype(sluice_caller::refuse)>(hook)(hook.self, status, reason, error);
        },
};

}  // namespace sluice::child
