// Lets a plugin look through its own state and queues at a cost that does not grow with their size.
#pragma once

#include <sluice/abi/run.h>

#define SLUICE_STORAGE "sluice.storage/1"

typedef struct sluice_state_visitor {
  void* self;
  sluice_status (*visit)(void* self, sluice_str key, sluice_str value, sluice_error* error);
} sluice_state_visitor;

typedef struct sluice_queue_visitor {
  void* self;
  sluice_status (*visit)(void* self, sluice_str queue, uint64_t depth, uint64_t bytes, sluice_error* error);
} sluice_queue_visitor;

/// The extension SLUICE_STORAGE. Call these only during the call that was given the run, on its thread.
///
/// They show what has been committed, and reserve nothing. Another batch may be changing it at that moment, so read a
/// value again with `get_state` before you act on it.
typedef struct sluice_storage_api {
  uint32_t size;
  /// Shows, in the order of their keys, the first `limit` values whose key begins with `prefix` and sorts after
  /// `after`.
  sluice_status (*scan_state)(sluice_run* run, sluice_str prefix, sluice_str after, uint32_t limit,
                              sluice_state_visitor visitor, sluice_error* error);
  /// Shows each of the plugin's own queues whose name begins with `prefix`, and that holds a message.
  sluice_status (*scan_queues)(sluice_run* run, sluice_str prefix, sluice_queue_visitor visitor, sluice_error* error);
} sluice_storage_api;
