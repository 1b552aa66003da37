// Work for a later run. A plugin hands the host an item and an address, and the host stores it as an input of its own:
// it waits, is retried and parked, and stands in the history as any other does.
#pragma once

#include <sluice/extensions/steps.h>

#define SLUICE_LATER "sluice.later/1"

/// The host sets this note in a run whose input was handed over at the address of an earlier input.
#define SLUICE_RESENT_NOTE "host/resent"

enum {
  /// An input that is run again keeps its first place in the order of arrival, so it is parked where it would replace
  /// what newer input has delivered. With this flag it replaces that.
  SLUICE_LATER_REPLACE_NEWER = 1,
};

typedef struct sluice_input_visitor {
  void* self;
  /// The item's label is the input's name in the history. All of it lasts for this call.
  sluice_status (*visit)(void* self, sluice_str address, const sluice_item* input, sluice_error* error);
} sluice_input_visitor;

/// The extension SLUICE_LATER. Call these only during the call that was given the run, on its thread.
///
/// An address is a few opaque bytes that a plugin may store. It stays good across restarts and edits of the flow, and
/// only the plugin that asked for it can use it.
typedef struct sluice_later_api {
  uint32_t size;
  /// For the `run` of a SLUICE_HOLDS_LATER activity: the address of the steps that it holds. An edit may change the
  /// bytes, so compare two addresses by `locate`.
  sluice_status (*address_of_steps)(sluice_run* run, sluice_sink address, sluice_error* error);
  /// For an activity's `run`: shows the input as it came, with the address of the start of the flow that is running it.
  sluice_status (*visit_input)(sluice_run* run, sluice_input_visitor visitor, sluice_error* error);
  /// Writes the present names of the flow and the step that an address leads to. It writes no step for the start of a
  /// flow, and nothing at all if the address leads nowhere. While the flow has faults, the names are those that it had.
  /// A command on a stopped home sees no flows.
  sluice_status (*locate)(sluice_run* run, sluice_str address, sluice_sink flow, sluice_sink step, sluice_error* error);
  /// Stages the item, in a step or in the plugin's own `transact`. Its headers are all that the later run has, and
  /// SourceName among them is its name in the history. Its label and `ended` are not used.
  ///
  /// The items for one address are run in the order in which they commit. They wait while the flow is paused, broken or
  /// gone, and are parked if it has lost the step.
  sluice_status (*hand_over)(sluice_run* run, sluice_str address, const sluice_item* item, uint32_t flags,
                             sluice_error* error);
} sluice_later_api;
