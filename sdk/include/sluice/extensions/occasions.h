// Tells one effect of a step from another, for a receiver that drops repeats by a key or an id.
#pragma once

#include <sluice/abi/run.h>

#define SLUICE_OCCASIONS "sluice.occasions/1"

/// The extension SLUICE_OCCASIONS. Call these only during an activity's `run`, on its thread.
typedef struct sluice_occasions_api {
  uint32_t size;
  /// Writes 32 hexadecimal digits that stand for the run's input. They are the same at each attempt, also after a crash
  /// and when an operator retries the parked input. The exception is input that is no message, and to which its adapter
  /// has given no version: that gets new ones each time.
  ///
  /// `may_recur` is set if a later input can have the same digits, because it has the same name and version. A URL that
  /// gives "open", "closed" and then "open" again is such a case.
  sluice_status (*input)(sluice_run* run, sluice_sink id, bool* may_recur, sluice_error* error);
  /// Writes a text that differs for each time that a step is run within one run. It is made of the names of the flow,
  /// the step and the steps around that, and of the item.
  sluice_status (*place)(sluice_run* run, sluice_sink place, sluice_error* error);
} sluice_occasions_api;
