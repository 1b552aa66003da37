// The language of {{...}}, of a Case's Test and of each SLUICE_PARAM_EXPRESSION. The host knows none itself, and uses
// the plugin that provides this service. A flow that has an expression waits while no plugin does.
#pragma once

#include <sluice/abi/run.h>

#define SLUICE_EXPRESSIONS "sluice.expressions/1"

/// An expression reads a run's headers and body, and changes nothing. Any thread, and several at once.
/// The host puts the file and the line before each error.
typedef struct sluice_expressions {
  uint32_t size;
  void* self;
  /// Invalid if the text is no expression. It has no effect outside, because `sluice check` calls it too.
  sluice_status (*compile)(void* self, sluice_str text, void** expression, sluice_error* error);
  void (*destroy)(void* expression);
  /// Writes the value as text. Invalid if there is none, as when a field is missing, or if it is a list or a record.
  sluice_status (*text)(void* expression, sluice_run* run, sluice_sink result, sluice_error* error);
  /// Writes the value as JSON, or nothing if there is none.
  sluice_status (*json)(void* expression, sluice_run* run, sluice_sink result, sluice_error* error);
  sluice_status (*test)(void* expression, sluice_run* run, bool* holds, sluice_error* error);
} sluice_expressions;
