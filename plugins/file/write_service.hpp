#pragma once

#include <sluice/services/local_files.h>

#include <sluice/transfer/delivery.hpp>

#include "local_files.hpp"

namespace sluice::file {

inline void write_for_plugin(Run& run, std::string_view path, const Body& content, sluice_creation_mode mode) {
  if (!path.starts_with('/') || mode < SLUICE_CREATION_OVERWRITE || mode > SLUICE_CREATION_CREATE) {
    throw failed(SLUICE_LOCAL_FILES " needs an absolute path and a creation mode");
  }
  // It is the run's own body that is delivered.
  Body kept = run.new_body();
  kept.append(run.body());
  run.body().assign(content);
  const transfer::Destination destination{{},
                                          std::string(transfer::folder_of(path)),
                                          std::string(transfer::name_of(path)),
                                          static_cast<transfer::CreationMode>(mode)};
  transfer::deliver(run, run.join<transfer::Resource<LocalFiles>>(), destination, {});
  run.body().assign(kept);
}

inline sluice_local_files write_service(Host& host) {
  return {sizeof(sluice_local_files), &host,
          [](void* self, sluice_run* handle, sluice_str path, const sluice_body* content, sluice_creation_mode mode,
             sluice_error* error) {
            return abi::guard(error, [&] {
              Run run(handle, *static_cast<Host*>(self));
              write_for_plugin(run, abi::view(path), Body(const_cast<sluice_body*>(content)), mode);
            });
          }};
}

}  // namespace sluice::file
