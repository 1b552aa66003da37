// What the host offers a plugin outside a run.
#pragma once

#include <sluice/abi/base.h>

typedef int32_t sluice_log_level;
enum {
  SLUICE_LOG_DEBUG = 0,
  SLUICE_LOG_INFO = 1,
  SLUICE_LOG_WARNING = 2,
  SLUICE_LOG_ERROR = 3,
};

typedef int32_t sluice_site_fact;
enum {
  SLUICE_SITE_HOME = 0,  ///< An absolute path.
  SLUICE_SITE_LOCATION_ID = 1,
  /// A text that is new at each start of the host. The id of the plugin's process will not do for that, since an
  /// isolated plugin has one of its own. A host without the extension "sluice.isolation/1" does not know this.
  SLUICE_SITE_LIFE = 2,
};

typedef int32_t sluice_queue_mode;
enum {
  SLUICE_QUEUE_ORDERED = 0,     ///< One consumer, in order; a message that fails is passed by.
  SLUICE_QUEUE_SEQUENTIAL = 1,  ///< Strictly first in, first out; a message that fails halts the queue.
  SLUICE_QUEUE_CONTINUOUS = 2,  ///< Several consumers, in no order.
  SLUICE_QUEUE_TOPIC = 3,       ///< Holds nothing: a put goes to each subscription.
};

/// The caller sets `size`, and the host the rest.
typedef struct sluice_queue_info {
  uint32_t size;
  sluice_queue_mode mode;
  uint32_t consumers;
  uint64_t depth;
} sluice_queue_info;

typedef struct sluice_event_handler {
  void* self;
  /// On the sender's thread or the host's event thread. A failure is logged, and other handlers still get the event.
  sluice_status (*handle)(void* self, sluice_str topic, sluice_headers properties, sluice_error* error);
} sluice_event_handler;

typedef struct sluice_work {
  void* self;
  sluice_status (*run)(void* self, sluice_run* run, sluice_error* error);
} sluice_work;

/// The use of a service. The providing version stays loaded until it is released, so hold it for one task only.
typedef struct sluice_lease {
  const void* service;
  void* token;
} sluice_lease;

/// Any thread, from the plugin's `start` until its `destroy` returns. `log` and `extension` work from `declare` on.
typedef struct sluice_host_api {
  uint32_t size;
  /// An optional table by its revisioned name, such as "sluice.testing/1", or NULL.
  const void* (*extension)(sluice_host* host, sluice_str name);
  /// Secrets of the configuration are masked, and control characters escaped.
  void (*log)(sluice_host* host, sluice_log_level level, sluice_str text);
  sluice_status (*site)(sluice_host* host, sluice_site_fact fact, sluice_sink value, sluice_error* error);
  /// Reads a parameter of a `component` of the configuration. Writes nothing if it is not set. Invalid if it is set,
  /// and is not one that the plugin may see: sluice/extensions/settings.h has the rules.
  /// The components "adapter:NAME" and "resource-mapping:TYPE" stand for those elements.
  /// The event "sluice/config/UPDATED" tells of changes.
  sluice_status (*setting)(sluice_host* host, sluice_str component, sluice_str name, sluice_sink value,
                           sluice_error* error);
  /// True if a path, with its symbolic links followed, lies inside the configured roots.
  bool (*inside_roots)(sluice_host* host, sluice_str path);
  /// Looks a configured queue or topic up by its purpose, name or JNDI key. Writes no name if there is none.
  sluice_status (*find_queue)(sluice_host* host, sluice_str key, sluice_sink name, sluice_queue_info* info,
                              sluice_error* error);
  /// Delivers an event to its handlers, and returns when all have run.
  sluice_status (*send)(sluice_host* host, sluice_str topic, sluice_headers properties, sluice_error* error);
  /// Queues an event for its handlers, in order, and for the flows that it triggers. Unavailable if the buffer is full.
  sluice_status (*post)(sluice_host* host, sluice_str topic, sluice_headers properties, sluice_error* error);
  /// `filter` is in OSGi's syntax, or empty. A subscription ends with `unsubscribe`, or before the plugin's `destroy`.
  sluice_status (*subscribe)(sluice_host* host, sluice_str topics, sluice_str filter, sluice_event_handler handler,
                             uint64_t* subscription, sluice_error* error);
  /// Returns once the handler is not running. Not from inside a handler.
  void (*unsubscribe)(sluice_host* host, uint64_t subscription);
  /// Unavailable if no active plugin provides it.
  sluice_status (*acquire)(sluice_host* host, sluice_str service, sluice_lease* lease, sluice_error* error);
  void (*release)(sluice_host* host, sluice_lease lease);
  /// Runs `work` as a unit of work of its own, on this thread, and returns once that is durable. `work` is repeated if
  /// it meets a reserved key. Not from a run. A resource may call it for `work` that needs nothing its batch holds.
  sluice_status (*transact)(sluice_host* host, sluice_work work, sluice_error* error);
  /// Runs a command as an operator would, and gives the sink its output. Not for one that stops a plugin: stage that
  /// with `command_after_commit`.
  sluice_status (*command)(sluice_host* host, const sluice_str* words, size_t count, sluice_sink output,
                           sluice_error* error);
  /// True once the host stops or this version drains: a long call should then give up.
  bool (*stopping)(sluice_host* host);
  /// Shows the handler each adapter, resource mapping and component of the configuration, on this thread. The topic is
  /// "adapter/NAME", "resource-mapping/TYPE" or "component/NAME"; the properties are the parameters that the plugin may
  /// see.
  sluice_status (*sections)(sluice_host* host, sluice_event_handler handler, sluice_error* error);
  /// True while the outside commit of any batch is in doubt. To answer `resolve`, a resource keeps a record of each
  /// commit, and this tells it when to delete those: once this has returned false, the host never again asks about a
  /// transaction that had ended by then, or about one of an earlier life of the host.
  bool (*has_doubts)(sluice_host* host);
} sluice_host_api;

struct sluice_host {
  const sluice_host_api* api;
};

#define SLUICE_TESTING "sluice.testing/1"

/// The extension SLUICE_TESTING. Any thread.
typedef struct sluice_testing_api {
  uint32_t size;
  /// Marks a moment at which `sluice test --crash` kills the host. It does nothing otherwise.
  void (*crash_point)(sluice_str name);
} sluice_testing_api;
