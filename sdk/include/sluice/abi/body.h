// A body is a sequence of bytes of any size. The host keeps small ones in memory and the rest in files.
#pragma once

#include <sluice/abi/base.h>

/// Call these on the thread of the run that the body belongs to.
typedef struct sluice_body_api {
  uint32_t size;
  uint64_t (*length)(const sluice_body* body);
  /// Gives the sink up to `length` bytes from `offset`, in pieces of bounded size.
  sluice_status (*read)(const sluice_body* body, uint64_t offset, uint64_t length, sluice_sink sink,
                        sluice_error* error);
  /// Writes the whole body at the descriptor's position, inside the kernel where that is possible.
  sluice_status (*copy_to)(const sluice_body* body, int descriptor, sluice_error* error);
  void (*clear)(sluice_body* body);
  sluice_status (*append)(sluice_body* body, sluice_str bytes, sluice_error* error);
  /// Appends up to `length` bytes of another body from `offset`. What lies in files is shared, not copied.
  sluice_status (*append_body)(sluice_body* body, const sluice_body* from, uint64_t offset, uint64_t length,
                               sluice_error* error);
  /// Appends a whole regular file; the caller keeps its descriptor. A large file is read only when its bytes are
  /// needed, and that read fails if the file has changed meanwhile.
  sluice_status (*append_file)(sluice_body* body, int descriptor, sluice_error* error);
} sluice_body_api;

struct sluice_body {
  const sluice_body_api* api;
};
