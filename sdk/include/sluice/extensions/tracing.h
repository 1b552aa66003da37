// For a step that wants `sluice trace` to show more of it.
//
// A trace runs one input and commits nothing. Unless the operator asks for it, the host does not call a step that is
// at least once, and it stops any other step when that first names an endpoint, enlists or asks for a staging name.
// So a step needs none of this to be safe. With it, a step can do its harmless part, and say what it has left out.
#pragma once

#include <sluice/abi/run.h>

#define SLUICE_TRACING "sluice.tracing/1"

/// The extension SLUICE_TRACING. Call these only during an activity's `run`, on its thread.
typedef struct sluice_tracing_api {
  uint32_t size;
  /// True if the run is a trace in which this step must neither contact a server nor change anything outside. A step
  /// that has asked is trusted to heed the answer, and is no longer stopped when it names an endpoint.
  bool (*is_held_back)(sluice_run* run);
  /// Says what the step has left out, in words without a secret, such as "write /srv/out/a.csv". `content` may be null.
  /// It does nothing outside a trace.
  sluice_status (*would)(sluice_run* run, sluice_str what, const sluice_body* content, sluice_error* error);
} sluice_tracing_api;
