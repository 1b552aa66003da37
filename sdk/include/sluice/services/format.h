// A format converts between the bytes of a body and JSON, in which every number keeps its digits. Expressions, Map,
// ForEach and Convert know no format themselves, and use these services.
//
// A plugin provides one table under the format's name, as "sluice.format.csv/1", by which a flow asks for it. It
// provides the same table under each media type that it reads, as "sluice.media-type.text/csv/1", by which it is found
// from the header ContentType. Names are in lower case.
//
// Each function is given the whole ContentType, whose parameters are the format's options. It ignores those that it
// does not know, since senders add their own. Bad input is SLUICE_INVALID, with its place. All may be called by several
// threads at once, and each is optional: a caller builds `decode` from `records`, and `records` from `decode`.
#pragma once

#include <sluice/abi/run.h>

#define SLUICE_FORMAT_PREFIX "sluice.format."
#define SLUICE_MEDIA_TYPE_PREFIX "sluice.media-type."
#define SLUICE_FORMAT_SUFFIX "/1"

/// One record of a body. It lasts for the call that is given it.
typedef struct sluice_format_record {
  uint32_t size;
  sluice_str json;          ///< Its value, if it has no `body`.
  const sluice_body* body;  ///< Or its bytes, as for a member of an archive. Null otherwise.
  sluice_headers headers;   ///< Its own, such as a member's name. With a `body`, also its ContentType if that is known.
  sluice_str label;         ///< How a person finds it in the input, such as "line 17".
  /// Why it cannot be read, if the records after it can. `body` then has its text as it stands in the input.
  sluice_str fault;
} sluice_format_record;

typedef struct sluice_record_visitor {
  uint32_t size;
  void* self;
  /// Takes the names of the columns as a JSON list. A format that knows them calls this before its first record, and
  /// also if it has no record.
  sluice_status (*columns)(void* self, sluice_str names, sluice_error* error);
  /// A failure ends the reading, with that status and error.
  sluice_status (*record)(void* self, const sluice_format_record* record, sluice_error* error);
} sluice_record_visitor;

typedef struct sluice_format {
  uint32_t size;
  void* self;
  sluice_str name;
  sluice_str media_type;  ///< The one that a body of this format is given.
  sluice_str options;     ///< The parameters that it knows, separated by '|'. A flow may give no others.
  /// Invalid if an option has a value that can never work. It has no effect outside, because `sluice check` calls it.
  sluice_status (*check)(void* self, sluice_str type, sluice_error* error);
  /// Gives the sink the whole body as one JSON text. A format that is JSON already need not check it first.
  sluice_status (*decode)(void* self, sluice_run* run, sluice_str type, const sluice_body* body, sluice_sink json,
                          sluice_error* error);
  /// Gives the visitor the body's records one by one, in memory that does not grow with their number.
  sluice_status (*records)(void* self, sluice_run* run, sluice_str type, const sluice_body* body,
                           const sluice_record_visitor* visitor, sluice_error* error);
  /// Gives the sink the bytes for one JSON text. That may be a list of any length, and can be read several times.
  /// `columns` is empty, or a JSON list of the columns of the input that the records came from, for when there is none.
  sluice_status (*encode)(void* self, sluice_run* run, sluice_str type, const sluice_body* json, sluice_str columns,
                          sluice_sink bytes, sluice_error* error);
} sluice_format;
