// For an adapter whose sender waits for the outcome, as the client of an HTTP request does.
#pragma once

#include <sluice/abi/run.h>

#define SLUICE_CALLERS "sluice.callers/1"

typedef struct sluice_caller {
  uint32_t size;
  /// The same whenever this input is offered, and different for any other. See sluice/extensions/occasions.h.
  sluice_str input_id;
  void* self;
  /// Is called if the flows end in `status`, and the run has been undone. `reason` may be shown to the sender: it names
  /// no secret, server or file of the site. Tell the sender only once the batch has committed, since the failure may
  /// stem from what an earlier run of that batch has staged.
  sluice_status (*refuse)(void* self, sluice_status status, sluice_str reason, sluice_error* error);
} sluice_caller;

/// The extension SLUICE_CALLERS.
typedef struct sluice_callers_api {
  uint32_t size;
  /// For an adapter's `next`. Input that fails, or meets an outage, then stays its sender's: the host does not park it,
  /// try it again or let it wait, and does not call `settle`. The history has it as "refused", and the hook of
  /// sluice/extensions/batches.h hears the batch's decision. If that hook hears of a rollback, the run has only had to
  /// wait its turn or its batch has failed, and the adapter may offer the input again.
  /// `self` must last until that hook is called.
  sluice_status (*set_caller)(sluice_run* run, const sluice_caller* caller, sluice_error* error);
} sluice_callers_api;
