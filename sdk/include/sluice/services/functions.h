// Functions that a plugin offers to expressions and to Map. A plugin that provides "sluice.functions.acme/1" lets a
// flow call acme.check_digit(body.ean). A name that the language has itself, such as "date", cannot be taken.
#pragma once

#include <sluice/abi/base.h>

#define SLUICE_FUNCTIONS_PREFIX "sluice.functions."
#define SLUICE_FUNCTIONS_SUFFIX "/1"

typedef struct sluice_functions {
  uint32_t size;
  void* self;
  sluice_str names;  ///< Separated by '|'. `sluice check` refuses a call of any other.
  /// `arguments` is a JSON list, and the result is one JSON value. Numbers keep their digits in both.
  /// Any thread, and several at once. A run may be repeated, so a function must have no effect outside. It must return
  /// soon, because a chunk's time limit cannot interrupt it. SLUICE_INVALID parks the input, unless the chunk catches
  /// it, and SLUICE_UNAVAILABLE has the input wait.
  sluice_status (*call)(void* self, sluice_str name, sluice_str arguments, sluice_sink result, sluice_error* error);
} sluice_functions;
