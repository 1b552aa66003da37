// Lets `sluice trace` show more of a step. sluice/extensions/tracing.h has the rules.
#pragma once

#include <sluice/extensions/tracing.h>

#include <sluice/extension.hpp>
#include <sluice/run.hpp>

namespace sluice {

/// True in a trace in which this step must not act outside. A host without the extension has no traces.
inline bool is_held_back(Run& run) {
  sluice_host* host = run.host().handle();
  const auto* api = static_cast<const sluice_tracing_api*>(host->api->extension(host, abi::str(SLUICE_TRACING)));
  return api != nullptr && api->is_held_back(run.handle());
}

/// For a step that is held back.
inline void would(Run& run, std::string_view what, const Body& content) {
  abi::call(extension<sluice_tracing_api>(run.host(), SLUICE_TRACING).would, run.handle(), abi::str(what),
            content.handle());
}

}  // namespace sluice
