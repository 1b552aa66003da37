// Strings, errors and headers: the values that every other part of the interface uses.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/// Bytes with a length. They need not be UTF-8 or end in NUL.
typedef struct sluice_str {
  const char* data;
  size_t size;
} sluice_str;

#define SLUICE_STR(literal) \
  { literal, sizeof(literal) - 1 }

typedef int32_t sluice_status;
enum {
  SLUICE_OK = 0,
  SLUICE_INVALID = 1,      ///< This input can never work. It is not tried again.
  SLUICE_UNAVAILABLE = 2,  ///< Something is down or full. The input waits for as long as it takes.
  SLUICE_FAILED = 3,       ///< Anything else. The input is tried a few more times, then parked.
};

/// The caller's buffer for the reason of a failure, which ends in NUL.
typedef struct sluice_error {
  char message[2048];
} sluice_error;

/// Receives bytes in any number of pieces. A failure ends the call that was given the sink, with that status.
typedef struct sluice_sink {
  void* self;
  sluice_status (*write)(void* self, sluice_str bytes, sluice_error* error);
} sluice_sink;

/// What passes between two steps. Declarations combine these as a mask.
typedef uint32_t sluice_kind;
enum {
  SLUICE_KIND_NONE = 1,
  SLUICE_KIND_EVENT = 2,
  SLUICE_KIND_MESSAGE = 4,
  SLUICE_KIND_FILE = 8,
  SLUICE_KIND_ROWS = 16,
  SLUICE_KIND_TEXT = 32,
  SLUICE_KIND_ANY = 0xffff,
};

typedef int32_t sluice_header_type;
enum {
  SLUICE_HEADER_STRING = 0,
  SLUICE_HEADER_INTEGER = 1,  ///< 32 bits.
  SLUICE_HEADER_LONG = 2,     ///< 64 bits.
  SLUICE_HEADER_BOOLEAN = 3,  ///< "true" or "false".
  SLUICE_HEADER_DOUBLE = 4,
};

/// Names match in any letter case. A value of any type travels as text.
typedef struct sluice_header {
  sluice_str name;
  sluice_str value;
  sluice_header_type type;
} sluice_header;

typedef struct sluice_headers {
  const sluice_header* items;
  size_t count;
} sluice_headers;

typedef struct sluice_body sluice_body;
typedef struct sluice_run sluice_run;
typedef struct sluice_host sluice_host;
