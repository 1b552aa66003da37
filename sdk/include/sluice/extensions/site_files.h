// For a plugin that changes the site's own files.
#pragma once

#include <sluice/abi/host.h>

#define SLUICE_SITE_FILES "sluice.site-files/1"

/// The extension SLUICE_SITE_FILES. Any thread.
typedef struct sluice_site_files_api {
  uint32_t size;
  /// The configuration that is in force, as its file held it: secrets are not masked, and references not replaced.
  sluice_status (*config_text)(sluice_host* host, sluice_sink text, sluice_error* error);
  /// Reads XML as the host reads its configuration, and writes the same text in UTF-8. Invalid, with "name:line:
  /// cause", unless it is well formed and its root element is `root`.
  sluice_status (*read_xml)(sluice_str name, sluice_str bytes, sluice_str root, sluice_sink text, sluice_error* error);
} sluice_site_files_api;
