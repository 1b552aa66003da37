// The calls between the host and a plugin's process that are not those of the ABI as they stand: because they keep a
// pointer beyond the call, pass an open file or a null, or have no like there.
#pragma once

#include <sluice/extensions/metrics.h>
#include <sluice/extensions/steps.h>

#include <array>

#include "wire/archive.hpp"

namespace sluice::wire {

/// A function in the plugin's process, with its `self`. To the host these are two numbers, which it only gives back.
struct Hook {
  void* self = nullptr;
  void* function = nullptr;

  void fields(auto& each) { each(self, function); }
};

/// Which of a table's optional functions are there, as one bit for each.
using Presence = std::uint32_t;

/// All that a service's table holds besides functions.
struct ServiceShape {
  Presence functions = 0;
  std::vector<std::string> texts{};

  void fields(auto& each) { each(functions, texts); }
};

/// A run as it is at one moment. It travels with the run's handle, and saves the plugin asking for each part.
struct RunPicture {
  std::array<sluice_str, SLUICE_RUN_ITEM + 1> facts{};
  sluice_kind kind = 0;
  sluice_headers headers{};

  void fields(auto& each) {
    for (sluice_str& fact : facts) {
      each(fact);
    }
    each(kind, headers);
  }
};

/// The same for a body. The bytes come along only if they are few.
struct BodyPicture {
  static constexpr std::size_t most_bytes = std::size_t{16} << 10U;

  std::uint64_t size = 0;
  sluice_str bytes{};

  void fields(auto& each) { each(size, bytes); }
};

/// Which body the plugin means: one of a run, or else a loan.
struct BodyName {
  static constexpr std::uint64_t own = 0;

  std::uint64_t run = 0;     ///< 0 for a loan.
  std::uint64_t number = 0;  ///< The loan's, or `own`, or that which the plugin has given to a new body.

  void fields(auto& each) { each(run, number); }
};

/// What the plugin's process tells the host while the plugin declares itself. Activities, adapters, commands and the
/// settings are numbered together, in the order in which they come, and so are resources, and services.
struct Registration {
  sluice_status (*add_activity)(Here, const sluice_declaration*, bool has_gives_of, sluice_error*);
  sluice_status (*add_adapter)(Here, const sluice_declaration*, std::uint32_t flags, Presence, sluice_error*);
  sluice_status (*add_command)(Here, const sluice_declaration*, sluice_error*);
  sluice_status (*add_settings)(Here, Maybe<const sluice_declaration*>, sluice_error*);
  sluice_status (*add_resource)(Here, sluice_str name, std::uint32_t format, std::uint32_t oldest_format, Presence,
                                sluice_error*);
  sluice_status (*add_service)(Here, sluice_str name, ServiceShape, sluice_error*);
  sluice_status (*need_service)(Here, sluice_str name, sluice_error*);
};

/// What it asks of the host later.
struct HostCalls {
  /// Gives the run back, and so a new picture of it.
  sluice_run* (*look_again)(sluice_run*);
  void (*note)(Here, sluice_run*, sluice_str name, std::string* value);
  /// The one of sluice_receipts_api.
  void (*failure)(Here, sluice_run*, std::string* reason);
  void (*new_body)(Here, sluice_run*, std::uint64_t number);
  void (*free_body)(Here, sluice_run*, std::uint64_t number);
  sluice_status (*copy_to)(const sluice_body*, Passed, sluice_error*);
  sluice_status (*append_file)(sluice_body*, Passed, sluice_error*);
  sluice_status (*join)(Here, sluice_run*, sluice_str resource, void** transaction, sluice_error*);
  sluice_status (*run_held)(Here, sluice_run*, Maybe<const sluice_item*>, sluice_error*);
  void (*blame_line)(Here, Maybe<sluice_run*>, std::uint32_t line);
  sluice_status (*would)(Here, sluice_run*, sluice_str what, Maybe<const sluice_body*>, sluice_error*);
  sluice_status (*after_decision)(Here, sluice_run*, Hook, sluice_error*);
  sluice_status (*set_caller)(Here, sluice_run*, sluice_str input_id, Hook, sluice_error*);
  sluice_status (*subscribe)(Here, sluice_str topics, sluice_str filter, Hook, std::uint64_t* id, sluice_error*);
  void (*unsubscribe)(Here, std::uint64_t id);
  sluice_status (*add_task)(Here, sluice_str name, std::int64_t interval, Hook, std::uint64_t* id, sluice_error*);
  void (*remove_task)(Here, std::uint64_t id);
  sluice_status (*acquire)(Here, sluice_str service, std::uint32_t* lease, ServiceShape*, sluice_error*);
  void (*release)(Here, std::uint32_t lease);
  sluice_status (*read_settings)(Here, void** instance, sluice_error*);
};

/// What the host asks of the plugin's process.
struct ChildCalls {
  /// Loads the plugin.
  sluice_status (*identify)(std::string* name, std::string* version, sluice_error*);
  /// Only the first process of a version tells the host what it registers. Each gives all of that as `spelling`, by
  /// which the host sees that they agree.
  sluice_status (*declare)(Here, bool is_first, std::string* spelling, sluice_error*);
  sluice_status (*start)(sluice_error*);
  void (*destroy)();
  sluice_status (*create)(std::uint32_t declaration, sluice_values, void** instance, sluice_guarantee*, sluice_error*);
  /// `source` is that of an adapter, or 0.
  void (*destroy_instance)(std::uint32_t declaration, void* instance, std::uint64_t source);
  sluice_kind (*gives_of)(std::uint32_t declaration, void* instance, sluice_kind given, sluice_kind input);
  sluice_status (*collect_metrics)(sluice_metric_sink, sluice_error*);
  sluice_status (*handle_event)(Hook, sluice_str topic, sluice_headers, sluice_error*);
  sluice_status (*run_task)(Hook, sluice_error*);
  sluice_status (*decided)(Hook, sluice_decision, sluice_error*);
  sluice_status (*refuse)(Hook, sluice_status, sluice_str reason, sluice_error*);
};

}  // namespace sluice::wire
