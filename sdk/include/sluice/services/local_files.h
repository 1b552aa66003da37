// The service with which any step writes a local file as part of its run. The plugin `file` provides it.
#pragma once

#include <sluice/abi/run.h>

#define SLUICE_LOCAL_FILES "sluice.local-files/1"

typedef int32_t sluice_creation_mode;
enum {
  SLUICE_CREATION_OVERWRITE = 0,
  SLUICE_CREATION_APPEND = 1,
  SLUICE_CREATION_CREATE = 2,  ///< A file that exists makes the input invalid.
};

/// On the thread of the run.
typedef struct sluice_local_files {
  uint32_t size;
  void* self;
  /// Stages `content` as the file at an absolute path, where it appears whole once the run has committed.
  sluice_status (*write)(void* self, sluice_run* run, sluice_str path, const sluice_body* content,
                         sluice_creation_mode mode, sluice_error* error);
} sluice_local_files;
