// For steps that hold other steps, and for parameters whose value is computed in each run.
#pragma once

#include <sluice/abi/run.h>

#define SLUICE_STEPS "sluice.steps/1"

/// A note that a step sets when it ends the flow because there is nothing more to do for the input, as for a duplicate.
/// The adapter then settles the input as it would have at the end of the flow.
#define SLUICE_DEALT_WITH_NOTE "host/dealt-with"

/// A note that a step sets when it ends the flow because the input is only a part of something. The flows that have
/// called this one then end too, since their further steps have nothing to work on.
#define SLUICE_END_CALLERS_NOTE "host/end-callers"

/// A note that a step sets if the body which it leaves only stands for several items, as an archive does for its files.
/// A step that wrote that body out would seem to have delivered them. So, until the body is replaced, only a
/// SLUICE_HOLDS_ITEMS activity can read it. For any other the input is invalid, with the note's text as the reason.
#define SLUICE_ITEMS_ONLY_NOTE "host/items-only"

/// What the held steps of a SLUICE_HOLDS_ITEMS activity work on.
typedef struct sluice_item {
  uint32_t size;
  sluice_kind kind;        ///< One of the declaration's `item_kinds`.
  sluice_headers headers;  ///< They are set over a copy of the run's. One with an empty value is removed from that.
  const sluice_body* body;
  sluice_str label;  ///< How a person finds it in the input, such as "line 17". If empty, it is "item 3".
  /// Optional: is called when the held steps have ended well. The run's kind, headers and body are then still what
  /// those steps have made of the item. `finished` says that one of them called `finish_flow`.
  sluice_status (*ended)(void* self, bool finished, sluice_error* error);
  void* self;
  /// Empty, or why the item cannot be read, as for a broken line of a file. The first step that is no Try or Call then
  /// fails as invalid with this reason, without being run. So a Try can set the item aside.
  sluice_str fault;
} sluice_item;

/// The extension SLUICE_STEPS. Call these only during an activity's `run`, on its thread.
typedef struct sluice_steps_api {
  uint32_t size;
  /// Runs the steps that this step holds, in this run. Call it any number of times.
  ///
  /// With an item, they work on that, and afterwards the run's kind, headers and body are as before. `finish_flow`
  /// among them ends only the item. With null, they work on the run's own, and their changes stay.
  ///
  /// If it fails, return that status and error. To go on instead, undo to a savepoint that was marked before the call
  /// (sluice/extensions/savepoints.h). A step that goes on without that fails, since half of the work is staged.
  sluice_status (*run_held)(sluice_run* run, const sluice_item* item, sluice_error* error);
  /// Computes one of this step's values that has `is_computed`, from the headers and the body as they are now.
  /// A SLUICE_PARAM_LATE gives its text. A SLUICE_PARAM_EXPRESSION gives JSON, or nothing if it has no value, as when
  /// it names a field that is missing.
  sluice_status (*compute)(sluice_run* run, uint32_t param, sluice_str suffix, sluice_sink result, sluice_error* error);
  /// Says which line of the flow's file the error that follows is about, where that is not the step's first. A
  /// declaration's `create` may call this too, with a null run.
  void (*blame_line)(sluice_run* run, uint32_t line);
  /// How many earlier steps of the flow have this step's activity, and the same text for the parameter. A step's name
  /// may change when another is added before it. That text and this number then still tell it from the others.
  sluice_status (*count_twins)(sluice_run* run, uint32_t param, uint32_t* count, sluice_error* error);
} sluice_steps_api;
