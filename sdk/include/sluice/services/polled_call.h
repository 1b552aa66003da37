// A kind of call that the publishing engine can poll. For the polled API "METHOD@KIND://ADDRESS", a plugin provides
// a sluice_polled_call as the service "sluice.polled-call.KIND/1".
#pragma once

#include <sluice/abi/run.h>

#define SLUICE_POLLED_CALL_PREFIX "sluice.polled-call."
#define SLUICE_POLLED_CALL_SUFFIX "/1"

typedef struct sluice_polled_request {
  uint32_t size;
  sluice_str method;
  sluice_str address;        ///< All of "KIND://ADDRESS".
  sluice_headers arguments;  ///< The parts of the last key, or the fixed argument, by their names.
  sluice_str table;          ///< The output that holds the rows, or empty for all that have any.
  bool outbox;               ///< The call consumes what it returns, and must do so as part of the run.
} sluice_polled_request;

/// Values are text that the call would take back as an argument. Leave out one that is null.
typedef struct sluice_polled_results {
  uint32_t size;
  void* self;
  /// For each output that is one value.
  sluice_status (*output)(void* self, sluice_str name, sluice_str value, sluice_error* error);
  /// For each row, in order. `publish` is set to false for one that has been published before.
  sluice_status (*row)(void* self, sluice_headers fields, bool* publish, sluice_error* error);
} sluice_polled_results;

/// Any thread, and several at once.
typedef struct sluice_polled_call {
  uint32_t size;
  void* self;
  /// Says whether the request could work, when an operator defines it. It has no effect outside.
  sluice_status (*check)(void* self, const sluice_polled_request* request, sluice_error* error);
  /// Makes the call, within a time limit of its own. Leaves the event in the run's body, with only the rows that are to
  /// be published, and may set headers. If there are no such rows, the body is not used.
  sluice_status (*call)(void* self, sluice_run* run, const sluice_polled_request* request,
                        const sluice_polled_results* results, sluice_error* error);
} sluice_polled_call;
