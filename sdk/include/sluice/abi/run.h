// A run carries one trigger through its flows. Whatever it changes is staged, and takes effect only if it commits.
#pragma once

#include <sluice/abi/base.h>
#include <sluice/abi/resource.h>

typedef struct sluice_message {
  uint32_t size;
  int32_t priority;  ///< 0 to 9; higher goes first. The usual one is 4.
  sluice_str id;     ///< Empty in a put for a new one.
  sluice_headers headers;
  const sluice_body* body;
  int64_t expires;  ///< Milliseconds since 1970, or 0 for never.
  int64_t created;  ///< Set by the host.
} sluice_message;

/// Is shown messages one by one. What it is shown lasts for that call.
typedef struct sluice_message_visitor {
  void* self;
  sluice_status (*visit)(void* self, const sluice_message* message, sluice_error* error);
} sluice_message_visitor;

typedef int32_t sluice_failure_action;
enum {
  SLUICE_FAILURE_PARK = 0,   ///< Move the input to the error store. The default for an invalid input.
  SLUICE_FAILURE_RETRY = 1,  ///< Try again a bounded number of times, then park. The default for other failures.
  SLUICE_FAILURE_MOVE = 2,   ///< Move the input to the dead-letter queue, with its reason and origin.
  SLUICE_FAILURE_HALT = 3,   ///< Keep trying, and let nothing else from this source go first.
};

typedef int32_t sluice_run_fact;
enum {
  SLUICE_RUN_TOPIC = 0,
  SLUICE_RUN_FLOW = 1,
  SLUICE_RUN_STEP = 2,
  SLUICE_RUN_SOURCE = 3,  ///< The name of the adapter that raised the trigger.
  SLUICE_RUN_QUEUE = 4,   ///< The queue that the input came from, or empty.
  /// The number of the item that the step works on, from 1: "3", or "3.2" within another. Empty outside an item.
  SLUICE_RUN_ITEM = 5,
};

/// Call these only during the call that was given the run, on its thread.
typedef struct sluice_run_api {
  uint32_t size;

  // The data that passes between steps. Strings that are returned last until the run is next changed.

  sluice_str (*fact)(const sluice_run* run, sluice_run_fact fact);
  sluice_kind (*kind)(const sluice_run* run);
  void (*set_kind)(sluice_run* run, sluice_kind kind);
  /// False past the last header.
  bool (*header_at)(const sluice_run* run, size_t index, sluice_header* header);
  bool (*find_header)(const sluice_run* run, sluice_str name, sluice_header* header);
  sluice_status (*set_header)(sluice_run* run, const sluice_header* header, sluice_error* error);
  void (*remove_header)(sluice_run* run, sluice_str name);
  sluice_body* (*body)(sluice_run* run);
  /// An empty body to work in. It is freed by `free_body`, or else when the run ends.
  sluice_body* (*new_body)(sluice_run* run);
  void (*free_body)(sluice_run* run, sluice_body* body);
  /// Notes pass between the adapter and the steps of all flows of one run, and never leave it. Empty if not set.
  sluice_str (*note)(const sluice_run* run, sluice_str name);
  void (*set_note)(sluice_run* run, sluice_str name, sluice_str value);

  // The input.

  /// Replaces kind and body with those of the input that the trigger refers to. Invalid if it has none.
  sluice_status (*read_input)(sluice_run* run, sluice_error* error);
  /// Shows the visitor the message that the trigger refers to, as it was queued, if there is one.
  sluice_status (*visit_input)(sluice_run* run, sluice_message_visitor visitor, sluice_error* error);
  /// Says what becomes of the input if the run ends in `status`: SLUICE_INVALID or SLUICE_FAILED.
  void (*on_failure)(sluice_run* run, sluice_status status, sluice_failure_action action);
  sluice_status (*set_dead_letter_queue)(sluice_run* run, sluice_str queue, sluice_error* error);

  // Queues. Those called "$PLUGIN/..." are a plugin's own, and need no configuration. Other plugins' are out of reach.

  /// Stages a message for a queue, or for each subscription of a topic. Unavailable while the queue is full.
  sluice_status (*put)(sluice_run* run, sluice_str queue, const sluice_message* message, sluice_error* error);
  /// Stages the removal of up to `limit` messages that nobody else holds, and shows the visitor each.
  sluice_status (*take)(sluice_run* run, sluice_str queue, uint64_t limit, sluice_message_visitor visitor,
                        sluice_error* error);
  /// Shows the visitor up to `limit` committed messages, in the order of delivery.
  sluice_status (*browse)(sluice_run* run, sluice_str queue, uint64_t limit, sluice_message_visitor visitor,
                          sluice_error* error);
  /// Stages a message for the error store. An operator's retry sends it to `queue`.
  sluice_status (*park)(sluice_run* run, sluice_str queue, const sluice_message* message, sluice_str reason,
                        sluice_error* error);

  // State: small values that commit with the run. A plugin's keys begin with "PLUGIN/"; sluice/extensions/settings.h
  // says how it asks for others.
  // A key that is read or written is reserved until the batch is decided. If another batch holds it, the call is
  // unavailable, and the host repeats the run as soon as it is free.

  /// Writes nothing to the sink if the key is not set.
  sluice_status (*get_state)(sluice_run* run, sluice_str key, sluice_sink value, sluice_error* error);
  /// An empty value erases the key.
  sluice_status (*set_state)(sluice_run* run, sluice_str key, sluice_str value, sluice_error* error);
  /// Writes each key that begins with `prefix` to the sink, one a call, in order. Reserves nothing.
  sluice_status (*list_state)(sluice_run* run, sluice_str prefix, sluice_sink keys, sluice_error* error);

  // Resources. `owner` is the calling plugin's own host, so a service can use its resources in another plugin's step.

  /// Makes the resource a participant in this run, and gives its transaction for the batch.
  sluice_status (*join)(sluice_run* run, sluice_host* owner, sluice_str resource, void** transaction,
                        sluice_error* error);
  /// Gives a hidden file name that was never given before. `place` is recorded first, for the resource's `sweep`.
  sluice_status (*staging_name)(sluice_run* run, sluice_host* owner, sluice_str resource, sluice_str endpoint,
                                sluice_str place, sluice_sink name, sluice_error* error);
  sluice_status (*add_intent)(sluice_run* run, sluice_host* owner, sluice_str resource, const sluice_intent* intent,
                              sluice_error* error);
  /// Reserves a target until the batch is decided, as with state, and writes the data of its last open or staged
  /// intent, if there is one.
  sluice_status (*reserve_target)(sluice_run* run, sluice_str target, sluice_sink last_intent, sluice_error* error);

  // The rest.

  /// Stages an event. If it triggers a flow, it survives a crash.
  sluice_status (*post)(sluice_run* run, sluice_str topic, sluice_headers properties, sluice_error* error);
  /// Stages a command line, which runs after the commit with no plugin pinned, and may repeat after a crash.
  sluice_status (*command_after_commit)(sluice_run* run, const sluice_str* words, size_t count, sluice_error* error);
  /// Adds a few words to the run's entry in the history, such as where a file went.
  void (*trace)(sluice_run* run, sluice_str text);
  /// Skips the remaining steps of this flow or, within an item, of that item. The run still commits.
  void (*finish_flow)(sluice_run* run);
  /// Reports how far a long step is, for `sluice status`. Unavailable if the step should give up, because the host or
  /// the adapter is stopping.
  sluice_status (*progress)(sluice_run* run, uint64_t done, uint64_t total, sluice_error* error);

  // For an adapter's `next` only.

  /// Reserves the input called `key` for this run. Not granted while another run holds it, or while it is the target of
  /// an open intent; the source is woken when it is free. Look at the input only after the claim.
  /// A later claim gives up the earlier one.
  sluice_status (*claim)(sluice_run* run, sluice_str key, bool* granted, sluice_error* error);
  /// Claims the next message of a queue as the input, with its headers, and stages its removal. If there is none, the
  /// source is woken when one arrives. Missing headers are filled in from the configuration, here and at `raise`.
  sluice_status (*take_input)(sluice_run* run, sluice_str queue, bool* found, sluice_error* error);
  /// Names the input. `name` is what a person would search the history for. Attempts are counted for the claimed key
  /// and `version`.
  void (*identify)(sluice_run* run, sluice_str name, sluice_str version);
  /// Raises the trigger: on `topic` or, if that is empty, on the adapter's configured one. A run without a trigger
  /// commits just what the adapter staged.
  sluice_status (*raise)(sluice_run* run, sluice_str topic, sluice_error* error);

  // For a step, again.

  /// Says that the step is about to write to the outside database `endpoint`, a name for operators with no secret in
  /// it, in the transaction that `join` gives. A batch has one such database. If an earlier run has another, this fails
  /// as unavailable, and the run is repeated at once in a new batch. If this run has another, it is invalid.
  sluice_status (*enlist)(sluice_run* run, sluice_host* owner, sluice_str resource, sluice_str endpoint,
                          sluice_error* error);
  /// A database step normally waits for the answer to each write. If this returns true, it may send the write and go
  /// on, and need not be able to undo it alone. Should the write fail, the step reports that from any later call in the
  /// batch, `prepare` included. The host then rolls the whole batch back, and runs it again with this returning false.
  /// So it returns true only if every flow in the batch is exactly once, and the second run cannot be seen from
  /// outside.
  bool (*speculate)(sluice_run* run);
} sluice_run_api;

struct sluice_run {
  const sluice_run_api* api;
};
