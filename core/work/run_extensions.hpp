// The extensions whose calls take a run.
#pragma once

#include <sluice/extensions/batches.h>
#include <sluice/extensions/deadlines.h>
#include <sluice/extensions/endpoints.h>
#include <sluice/extensions/history.h>
#include <sluice/extensions/planned_steps.h>
#include <sluice/extensions/savepoints.h>
#include <sluice/extensions/steps.h>
#include <sluice/extensions/storage.h>
#include <sluice/extensions/targets.h>

namespace sluice::core {

extern const sluice_endpoints_api endpoints_api;
extern const sluice_history_api history_api;
extern const sluice_steps_api steps_api;      ///< In held_steps.cpp.
extern const sluice_storage_api storage_api;  ///< In storage_api.cpp.
extern const sluice_targets_api targets_api;
extern const sluice_planned_steps_api planned_steps_api;
extern const sluice_batches_api batches_api;
extern const sluice_savepoints_api savepoints_api;
extern const sluice_deadlines_api deadlines_api;

}  // namespace sluice::core
