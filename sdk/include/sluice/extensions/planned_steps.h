// Lets an adapter see what the flows of a failed run would have done with its input.
#pragma once

#include <sluice/abi/host.h>

#define SLUICE_PLANNED_STEPS "sluice.planned-steps/1"

/// The extension SLUICE_PLANNED_STEPS. Call this only during the call that was given the run, on its thread.
typedef struct sluice_planned_steps_api {
  uint32_t size;
  /// Shows the handler, in order, each step of the flows whose condition holds for the run's trigger. The topic is the
  /// name of the step's activity. The properties are the values of its parameters as the site's own files give them,
  /// without secrets, and `When` if the step might have been skipped, or has a value that only a run can tell.
  /// A run that has raised no trigger has no steps.
  sluice_status (*each)(sluice_run* run, sluice_event_handler handler, sluice_error* error);
} sluice_planned_steps_api;
