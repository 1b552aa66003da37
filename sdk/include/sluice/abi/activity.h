// An activity is what a step of a flow does.
#pragma once

#include <sluice/abi/declaration.h>

typedef struct sluice_activity {
  uint32_t size;
  const sluice_declaration* declaration;
  /// On any worker's thread, and on several at once. Each step has an instance; a run whose headers set parameters
  /// gets one of its own.
  sluice_status (*run)(void* instance, sluice_run* run, sluice_error* error);
} sluice_activity;
