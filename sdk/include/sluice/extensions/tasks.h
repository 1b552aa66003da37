// Timers and background work. The host owns the thread, so a plugin has none to start, join or watch over.
#pragma once

#include <sluice/abi/host.h>

/// A host that has this extension also takes an adapter without `next`. See sluice/abi/adapter.h.
#define SLUICE_TASKS "sluice.tasks/1"

typedef struct sluice_task {
  uint32_t size;
  sluice_str name;  ///< What `sluice status` calls it.
  /// The milliseconds from the end of one run to the next, and before the first. With 0 it runs only when it is woken.
  int64_t interval;
  void* self;
  /// On the task's own thread, one run at a time. It may take long, if it gives up when `stopping` in host.h says so.
  /// A failure makes the host unhealthy, and the task is run again, with back-off, until it succeeds.
  sluice_status (*run)(void* self, sluice_error* error);
} sluice_task;

/// The extension SLUICE_TASKS. Any thread.
///
/// A task runs only while its version of the plugin is in force in a running host: never in a trial, in `sluice check`
/// or for a command on a stopped home. No run begins once that version drains, and the last one ends before `destroy`.
/// During an update, that last run may overlap with the first of the new version. `sluice run --until-idle` waits
/// only for a run that was asked for with `expect`, and a restart forgets them: use an intent for what must not be
/// forgotten.
typedef struct sluice_tasks_api {
  uint32_t size;
  sluice_status (*add)(sluice_host* host, const sluice_task* task, uint64_t* id, sluice_error* error);
  /// Asks for a run within `milliseconds`. Each run forgets the requests that were made before it began.
  void (*wake)(sluice_host* host, uint64_t id, int64_t milliseconds);
  /// Returns once the task is not running, and it never runs again. Not from the task's own run.
  void (*remove)(sluice_host* host, uint64_t id);
  /// As `wake`, for work that is known and will be ready then: `sluice run --until-idle` stays until the task has run.
  /// A host without the extension "sluice.later/1" lacks this.
  void (*expect)(sluice_host* host, uint64_t id, int64_t milliseconds);
} sluice_tasks_api;
