// The service with which any step confirms a file that another plugin has read. The plugin of each transport provides
// it under the name of its resource, as "RESOURCE.confirmation/1".
#pragma once

#include <sluice/abi/run.h>

#define SLUICE_CONFIRMATION_SUFFIX ".confirmation/1"

/// On the thread of the run.
typedef struct sluice_confirmation {
  uint32_t size;
  void* self;
  /// Stages the confirmation of the run's origin. `mode` is a ConfirmationMode of sluice/transfer/confirmation.hpp.
  sluice_status (*retire)(void* self, sluice_run* run, uint32_t mode, sluice_str archive, sluice_error* error);
} sluice_confirmation;
